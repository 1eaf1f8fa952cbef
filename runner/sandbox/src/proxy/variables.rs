//! The variables that send each kind of client to the proxy.

use std::{
    ffi::OsString,
    net::{Ipv4Addr, Ipv6Addr},
};

use super::{Rules, destination::Host};

/// The JVM ignores the usual variables, and reads system properties from this one.
const JVM_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

pub(super) fn for_clients(
    rules: &Rules,
    port: u16,
    planned: &[(OsString, OsString)],
) -> Vec<(OsString, OsString)> {
    // Loopback means the sandbox's own servers, except by a name that the user opened to the host's.
    let loopback = [
        ("localhost", Host::Domain("localhost".into())),
        ("127.0.0.1", Host::Ipv4(Ipv4Addr::LOCALHOST)),
        ("::1", Host::Ipv6(Ipv6Addr::LOCALHOST)),
    ];
    let unopened = loopback.iter().filter(|(_, host)| !rules.names(host));
    let direct: Vec<&str> = unopened.map(|(name, _)| *name).collect();

    let planned_options = planned.iter().find(|(name, _)| name == JVM_OPTIONS);
    let mut jvm_options = planned_options.map(|(_, value)| value.clone()).unwrap_or_default();
    for scheme in ["http", "https"] {
        jvm_options.push(format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}"));
    }
    if direct.len() < loopback.len() {
        // The JVM adds all of loopback to any list but an empty one.
        jvm_options.push(" -Dhttp.nonProxyHosts=");
    }
    // From 3.9 on, Maven has to be told to read those properties.
    jvm_options.push(" -Daether.connector.http.useSystemProperties=true");

    let (url, direct) = (format!("http://127.0.0.1:{port}"), direct.join(","));
    let common = [("http_proxy", &url), ("https_proxy", &url), ("no_proxy", &direct)];
    (common.into_iter())
        .flat_map(|(name, value)| [name.to_owned(), name.to_uppercase()].map(|name| (name, value)))
        .chain(["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"].map(|name| (name.to_owned(), &url)))
        .map(|(name, value)| (name.into(), value.into()))
        .chain([(JVM_OPTIONS.into(), jvm_options)])
        .collect()
}
