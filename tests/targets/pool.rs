// Parks threads on a channel, a mutex and a sleep, below generics, closures and a trait object.
use std::sync::{mpsc, Arc, Mutex};
use std::{thread, time};

trait Task: Send {
    fn run(&self) -> usize;
}

struct Drain<T>(Arc<Mutex<mpsc::Receiver<T>>>);

impl<T: Send> Task for Drain<T> {
    #[inline(never)]
    fn run(&self) -> usize {
        self.0.lock().unwrap().iter().count() + 1
    }
}

#[inline(never)]
fn rest() {
    thread::sleep(time::Duration::from_secs(86400));
    println!("rested");
}

fn main() {
    let (_sender, receiver) = mpsc::channel::<u32>();
    let receiver = Arc::new(Mutex::new(receiver));
    for _ in 0..3 {
        let task: Box<dyn Task> = Box::new(Drain(receiver.clone()));
        thread::spawn(move || println!("{}", task.run()));
    }
    println!("ready");
    rest();
}
