//! Keeps count of the open connections, so that they are bounded and can all be cut.

use std::{
    collections::HashMap,
    io,
    net::{Shutdown, TcpStream},
    sync::{Arc, Condvar, Mutex},
};

/// Several times what package managers open at once. Further clients wait their turn.
pub(super) const MAX_CONNECTIONS: usize = 192;

#[derive(Default)]
pub(super) struct Connections {
    table: Mutex<Table>,
    changed: Condvar,
}

#[derive(Default)]
struct Table {
    sockets: HashMap<u64, Vec<Arc<TcpStream>>>,
    last_id: u64,
    closed: bool,
}

/// One client's place in the table, given up on drop.
pub(super) struct Slot {
    connections: Arc<Connections>,
    id: u64,
}

impl Connections {
    /// Waits for a free place. `None` once closed.
    pub fn admit(self: &Arc<Self>) -> Option<Slot> {
        let full = |table: &mut Table| !table.closed && table.sockets.len() >= MAX_CONNECTIONS;
        let mut table = self.changed.wait_while(self.table.lock().unwrap(), full).unwrap();
        if table.closed {
            return None;
        }
        table.last_id += 1;
        let id = table.last_id;
        table.sockets.insert(id, Vec::new());
        Some(Slot { connections: Arc::clone(self), id })
    }

    pub fn close(&self) {
        let mut table = self.table.lock().unwrap();
        table.closed = true;
        for socket in table.sockets.drain().flat_map(|(_, sockets)| sockets) {
            socket.shutdown(Shutdown::Both).ok();
        }
        self.changed.notify_all();
    }
}

impl Slot {
    /// Fails once the table is closed, so that no socket escapes being cut.
    pub fn hold(&self, socket: TcpStream) -> io::Result<Arc<TcpStream>> {
        socket.set_nodelay(true)?;
        let socket = Arc::new(socket);
        let mut table = self.connections.table.lock().unwrap();
        let held = table.sockets.get_mut(&self.id).ok_or(io::ErrorKind::ConnectionAborted)?;
        held.push(Arc::clone(&socket));
        Ok(socket)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.connections.table.lock().unwrap().sockets.remove(&self.id);
        self.connections.changed.notify_all();
    }
}
