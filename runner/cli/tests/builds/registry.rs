//! A package registry on loopback: a folder of files, served over HTTP.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver},
    thread,
};

pub struct Registry {
    pub port: u16,
    requests: Receiver<String>,
}

impl Registry {
    pub fn serve(folder: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, (seen, requests)) = (listener.local_addr().unwrap().port(), mpsc::channel());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (folder, seen) = (folder.clone(), seen.clone());
                thread::spawn(move || answer(client, &folder, |path| drop(seen.send(path.into()))));
            }
        });
        Self { port, requests }
    }

    /// The paths asked for since the last call.
    pub fn requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

fn answer(mut client: TcpStream, folder: &Path, note: impl Fn(&str)) -> Option<()> {
    let lines = BufReader::new(&client).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let path = head.first()?.split(' ').nth(1)?.trim_matches('/');
    note(path);
    let (status, body) = fs::read(folder.join(path)).map_or((404, Vec::new()), |body| (200, body));
    let kind = if body.starts_with(b"<a ") { "text/html" } else { "application/octet-stream" };
    let head = format!(
        "HTTP/1.1 {status} \r\nContent-Type: {kind}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    client.write_all(&[head.as_bytes(), &body].concat()).ok()
}
