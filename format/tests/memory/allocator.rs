//! Counts the heap of the whole process, so that worker threads count too. C libraries' own memory does not.

// An allocator cannot be written without it. Each call is passed on to `System` unchanged.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Past this an allocation fails, which ends the tests before they exhaust the machine.
const CAP: usize = 1536 << 20;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static CALLS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn counted(layout: Layout, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if LIVE.load(Relaxed) + layout.size() > CAP {
        return std::ptr::null_mut();
    }
    CALLS.fetch_add(1, Relaxed);
    PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
    allocate()
}

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        counted(layout, || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        counted(layout, || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Each test holds one from its first line, so that no other allocates meanwhile.
pub struct Meter(#[allow(dead_code)] MutexGuard<'static, ()>);

pub struct Usage {
    pub peak_bytes: usize,
    pub allocations: usize,
}

impl Meter {
    pub fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self(TURN.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// What `work` allocates beyond what was live before it.
    pub fn measure<T>(&self, work: impl FnOnce() -> T) -> (T, Usage) {
        let (live, calls) = (LIVE.load(Relaxed), CALLS.load(Relaxed));
        PEAK.store(live, Relaxed);
        let result = work();
        (result, Usage { peak_bytes: PEAK.load(Relaxed) - live, allocations: CALLS.load(Relaxed) - calls })
    }
}
