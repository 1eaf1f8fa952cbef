//! The wire code against a server that others wrote.

use std::{
    fs,
    net::TcpListener,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use patchlock_testkit::{Repo, Run, tool};

use crate::{gguf, key, run_in};

struct Server {
    process: Child,
    url: String,
}

impl Server {
    fn start(repo: &Repo, context: &str) -> Self {
        let model = repo.beside("model.gguf");
        fs::write(&model, gguf::model()).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new(tool("llama").join("bin/llama-server"));
        command.arg("--model").arg(model).args(["--api-key", &key()]);
        command.args(["--host", "127.0.0.1", "--port", &port.to_string()]);
        command.args(["--ctx-size", context, "--threads", "1", "--parallel", "1"]);
        command.args(["--offline", "--no-webui", "--no-warmup"]).stdin(Stdio::null());
        let process =
            command.stderr(fs::File::create(repo.beside("log")).unwrap()).spawn().unwrap();
        let mut server = Self { process, url: format!("http://127.0.0.1:{port}/v1") };

        let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        let health = format!("{}/health", server.url);
        while !client.get(&health).send().is_ok_and(|reply| reply.status().is_success()) {
            let log = || fs::read_to_string(repo.beside("log")).unwrap();
            assert!(server.process.try_wait().unwrap().is_none(), "{}", log());
            thread::sleep(Duration::from_millis(100));
        }
        server
    }

    fn run(&self, repo: &Repo, protocol: &str) -> Command {
        let mut command = run_in(repo);
        command.args(["--base-url", &self.url, "--model", "tiny", "--price", "1,1"]);
        command.args(["--protocol", protocol]);
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

#[test]
#[ignore = "needs llama.cpp"]
fn llama_server_gives_a_patch_over_three_protocols() {
    let repo = Repo::with(&[("README", "")]);
    let server = Server::start(&repo, "32768");
    for protocol in ["chat", "responses", "messages"] {
        server.run(&repo, protocol).run().exits(0).says("tokens in").never_says("no usage");
        assert!(repo.patch().unwrap().contains("+hello"), "{protocol}");
        assert_eq!(repo.result()["message"], gguf::ANSWER);
        assert_eq!(repo.result()["requests"], 2);
        let mut wrong_key = server.run(&repo, protocol);
        wrong_key.env("PATCHLOCK_API_KEY", "wrong").run().exits(3).says("Invalid API Key");
    }
}

#[test]
#[ignore = "needs llama.cpp"]
fn llama_server_s_context_overflow_is_recognised() {
    let repo = Repo::with(&[("README", "")]);
    let server = Server::start(&repo, "512");
    server.run(&repo, "chat").run().exits(4).says("context window");
}
