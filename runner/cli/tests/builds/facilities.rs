//! What builds and test suites expect of a machine. Each script first runs outside.

use patchlock_testkit::{Job, Run, on_every_host};

on_every_host!(
    own_servers_are_reached,
    shared_memory_and_terminals_work,
    own_files_and_processes_obey,
    git_history_works_and_folders_rename,
    make_finds_earlier_outputs_and_leaves_them,
);

#[track_caller]
fn works(job: &Job, script: &str) {
    let script = format!("set -e\n{script}\necho finished");
    job.inside(&script).run().exits(0);
    assert!(job.printed_inside().trim_end().ends_with("finished"));
    // Through a pipe of the user's own, which /dev/stderr can open.
    job.shell(&format!("({script}) 2>&1 | cat")).run().says("finished\n");
}

fn own_servers_are_reached(job: Job) {
    let script = r#"node - <<'END'
const [net, dgram, os] = ['net', 'dgram', 'os'].map(require);
const {once} = require('events');
const places = [{host: '127.0.0.1', port: 0}, {host: 'localhost', port: 0}, {port: 0},
    {path: 'here.sock'}, {path: os.tmpdir() + '/there.sock'}, {path: '\0own-' + Math.random()}];
(async () => {
    for (const place of places) {
        const server = net.createServer(client => client.end('hello')).listen(place);
        await once(server, 'listening');
        await once(net.connect({...place, port: server.address().port}), 'data');
        server.close();
    }
    const [server, client] = [dgram.createSocket('udp4'), dgram.createSocket('udp4')];
    await once(server.bind(0, '127.0.0.1'), 'listening');
    client.send('ping', server.address().port, '127.0.0.1');
    server.send('pong', (await once(server, 'message'))[1].port, '127.0.0.1');
    await once(client, 'message');
    process.exit(0);
})();
setTimeout(() => process.exit(1), 60000);
END"#;
    works(&job, script);
}

fn shared_memory_and_terminals_work(job: Job) {
    let script = r#"python3 - <<'END'
import multiprocessing, os, pty, subprocess
from multiprocessing import shared_memory

with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(abs, [-1, -2]) == [1, 2]
made = shared_memory.SharedMemory(create=True, size=8)
made.buf[0] = 7
opened = shared_memory.SharedMemory(made.name)
assert opened.buf[0] == 7
made.unlink()

master, slave = pty.openpty()
subprocess.run(["stty", "size"], stdin=slave, stdout=slave, check=True)
assert os.read(master, 3) == b"0 0"
pid, master = pty.fork()
if pid == 0:
    os.execlp("sh", "sh", "-c", "echo own > /dev/tty")
assert os.read(master, 3) == b"own"
END"#;
    works(&job, script);
}

fn own_files_and_processes_obey(job: Job) {
    let script = r#"
        cd "$(mktemp -d)"
        echo 'echo ran' > script && chmod +x script && ./script
        touch -d 2001-01-01 script && ln script hard && ln -s script soft && mkfifo pipe
        mkdir copy && tar c script soft | tar xp -C copy && cp -a copy again && install -m 600 hard kept
        test "$(stat -c '%a %Y' again/script kept | head -1)" = "$(stat -c '%a %Y' script)"
        cat <(echo substituted) /dev/stdin <<< here > /dev/stderr
        head -c 8 /dev/urandom > /dev/null && nproc && whoami && grep -q Name /proc/self/status
        flock script nice true
        sleep 600 & kill $! && ! wait $!
        timeout 0.01 sleep 600 || test $? = 124"#;
    works(&job, script);
}

fn git_history_works_and_folders_rename(job: Job) {
    job.repo.write("one/deep/file", "first\n");
    job.repo.write("two/file", "second\n");
    job.repo.commit();
    let script = r#"
        test "$(git rev-list --count HEAD)" = 2 && git blame one/deep/file && git diff --exit-code
        git mv one moved
        perl -e 'rename "two", "renamed" or die $!'
        git add --all && git -c user.name=test -c user.email=test@example.com commit -m moved"#;
    works(&job, script);
    let patch = job.repo.patch().unwrap();
    assert!(patch.contains("b/moved/deep/file") && patch.contains("b/renamed/file"), "{patch}");
    job.inside("git commit --allow-empty -m 'with no identity of its own'").run().exits(0);
}

fn make_finds_earlier_outputs_and_leaves_them(job: Job) {
    job.repo.write(".gitignore", "build/\n");
    job.repo.write("Makefile", "build/main: main.c\n\tmkdir -p build\n\tcc -o $@ $<\n");
    job.repo.write("main.c", "int main(void) { return 1; }\n");
    job.repo.commit();
    job.shell("make").run().exits(0);
    let before = job.snapshot();
    let mut run = job.inside("make --question && sed -i s/1/0/ main.c && make -j2 && build/main");
    run.args(["--check", "make && build/main"]).run().exits(0);
    assert_eq!(job.snapshot(), before);
}
