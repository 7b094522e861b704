//! A second hostler that serves its API, behind a link that a test can cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::{Events, Running, World};

pub(crate) const TOKEN: &str = "far-token-0123456789abcdef0123456789";

pub(crate) struct Far {
    /// Of the link's near end.
    pub(crate) url: String,
    link: Arc<Mutex<Link>>,
    _server: Running,
}

/// Given what the server has sent on a connection, says whether to cut that before the last of it is passed on.
type Fault = Box<dyn FnMut(&str) -> bool + Send>;

struct Link {
    is_up: bool,
    open: Vec<TcpStream>,
    fault: Fault,
}

impl Far {
    /// Its threads may work in the world's current folder.
    pub(crate) fn serve(world: &World) -> Self {
        let (root, config) = (world.path("work"), world.read("state/config.toml"));
        world.write("state/config.toml", &format!("workspace_roots = [{root:?}]\n{config}"));
        let mut server =
            Running::start(world.command(&["serve", "--port", "0"]).env("HOSTLER_TOKEN", TOKEN));
        let address = server.next_line().unwrap().trim().replace("http://", "");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let link = Link { is_up: true, open: Vec::new(), fault: Box::new(|_| false) };
        let link = Arc::new(Mutex::new(link));
        let shared = Arc::clone(&link);
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|it| join(it, &address, &shared))
        });
        Self { url, link, _server: server }
    }

    /// A world whose default provider, `far`, is this hostler. `top` and `provider` are further config lines.
    pub(crate) fn near(&self, top: &str, provider: &str) -> World {
        let mut world = World::with_config(&format!(
            "default_provider = \"far\"\n{top}\n[providers.far]\nkind = \"remote\"\nbase_url = {:?}\n\
             key = {{ env = \"FAR_TOKEN\" }}\n{provider}",
            self.url
        ));
        world.set("FAR_TOKEN", TOKEN);
        world
    }

    /// Ends every connection, and each new one until it is mended.
    pub(crate) fn cut(&self) {
        let mut link = self.link.lock().unwrap();
        link.is_up = false;
        link.open.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }

    pub(crate) fn mend(&self) {
        self.link.lock().unwrap().is_up = true;
    }

    pub(crate) fn cut_when(&self, fault: impl FnMut(&str) -> bool + Send + 'static) {
        self.link.lock().unwrap().fault = Box::new(fault);
    }
}

fn join(mut near: TcpStream, address: &str, shared: &Arc<Mutex<Link>>) {
    let mut link = shared.lock().unwrap();
    let Some(mut far) = TcpStream::connect(address).ok().filter(|_| link.is_up) else { return };
    link.open.push(near.try_clone().unwrap());
    let (mut from, mut to) = (near.try_clone().unwrap(), far.try_clone().unwrap());
    thread::spawn(move || {
        std::io::copy(&mut from, &mut to).ok();
        to.shutdown(Shutdown::Both).ok();
    });
    let shared = Arc::clone(shared);
    thread::spawn(move || {
        let (mut sent, mut bytes) = (String::new(), [0; 512]);
        while let Ok(length @ 1..) = far.read(&mut bytes) {
            sent += &String::from_utf8_lossy(&bytes[..length]);
            let is_cut = (shared.lock().unwrap().fault)(&sent);
            if is_cut || near.write_all(&bytes[..length]).is_err() {
                break;
            }
        }
        near.shutdown(Shutdown::Both).ok();
    });
}

/// The log of the world's only thread.
#[track_caller]
pub(crate) fn only_log(world: &World) -> Events {
    let [thread] = world.thread_ids().try_into().unwrap();
    world.log(&thread)
}
