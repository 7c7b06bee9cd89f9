// A program that is mostly debug information: about 0.9 MB for each instance of `serve`. The
// benchmark appends a `main` that names the instances.
use std::collections::{BTreeMap, HashSet};
use std::sync::mpsc;
use std::thread;

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
struct Key<const N: usize>(String, Option<usize>);

fn serve<const N: usize>(has_thread: bool) {
    let key = Key::<N>::default();
    let mut tree: BTreeMap<_, Vec<_>> = BTreeMap::new();
    tree.entry(key.clone()).or_default().push(key.clone());
    tree.remove(&key);
    let set: HashSet<_> = tree.keys().cloned().collect();
    let mut keys: Vec<_> = set.into_iter().collect();
    keys.sort();
    let (sender, receiver) = mpsc::channel::<Key<N>>();
    if has_thread {
        thread::spawn(move || println!("{:?} {:?} {:?}", receiver.recv(), sender, keys));
    }
}

fn wait() {
    println!("ready");
    loop {
        thread::park();
    }
}
