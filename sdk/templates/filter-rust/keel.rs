//! Gives `Filter` to Keel. The structs repeat the layouts of `<keel/plugin.h>` and
//! `<keel/filter.h>`, and all the unsafe code is here.

use crate::{Filter, NAME, SUMMARY, VERSION};
use std::mem::size_of;
use std::os::raw::{c_int, c_void};
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::{ptr, slice};

#[repr(C)]
#[derive(Clone, Copy)]
struct Bytes {
    data: *const u8,
    size: usize,
}

impl Bytes {
    fn of(bytes: &[u8]) -> Self {
        Self {
            data: bytes.as_ptr(),
            size: bytes.len(),
        }
    }

    /// The bytes must stay valid for `'a`. Keel keeps them until the current call returns.
    unsafe fn as_slice<'a>(self) -> &'a [u8] {
        match self.size {
            0 => &[],
            size => slice::from_raw_parts(self.data, size),
        }
    }
}

/// The message being matched.
#[repr(C)]
pub struct Message {
    struct_size: u32,
    this: *mut c_void,
    topic: Bytes,
    tag: Bytes,
    keys: Bytes,
    property: unsafe extern "C" fn(*mut c_void, Bytes, *mut Bytes) -> c_int,
    body: unsafe extern "C" fn(*mut c_void, *mut Bytes) -> c_int,
    group: Bytes,
    pub queue_id: i32,
    pub attempt: i32,
    pub offset: i64,
    pub born_ms: i64,
    pub stored_ms: i64,
}

impl Message {
    pub fn topic(&self) -> &[u8] {
        unsafe { self.topic.as_slice() }
    }

    pub fn tag(&self) -> &[u8] {
        unsafe { self.tag.as_slice() }
    }

    pub fn keys(&self) -> &[u8] {
        unsafe { self.keys.as_slice() }
    }

    pub fn group(&self) -> &[u8] {
        unsafe { self.group.as_slice() }
    }

    pub fn property(&self, name: &[u8]) -> Option<&[u8]> {
        let mut value = Bytes::of(&[]);
        unsafe {
            let found = (self.property)(self.this, Bytes::of(name), &mut value);
            (found != 0).then(|| value.as_slice())
        }
    }

    /// Decompressed; nothing if that fails.
    pub fn body(&self) -> Option<&[u8]> {
        let mut body = Bytes::of(&[]);
        unsafe { ((self.body)(self.this, &mut body) != 0).then(|| body.as_slice()) }
    }
}

type ErrorText = [u8; 512];

/// Turns an error or a panic, neither of which may reach Keel, into a text.
unsafe fn report<T>(error: *mut ErrorText, work: impl FnOnce() -> Result<T, String>) -> Option<T> {
    let reason = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(reason)) => reason,
        Err(_) => "it panicked. The broker's standard error says where".into(),
    };
    let mut text = [0; size_of::<ErrorText>()];
    let size = reason.len().min(text.len() - 1);
    text[..size].copy_from_slice(&reason.as_bytes()[..size]);
    error.write(text);
    None
}

unsafe extern "C" fn create(_: *const c_void, text: Bytes, error: *mut ErrorText) -> *mut Filter {
    // Keel passes a filter from thread to thread.
    fn on_heap<T: Send>(filter: T) -> *mut T {
        Box::into_raw(Box::new(filter))
    }
    report(error, || Filter::compile(text.as_slice())).map_or(ptr::null_mut(), on_heap)
}

unsafe extern "C" fn matches(filter: *mut Filter, message: &Message, error: *mut ErrorText) -> i32 {
    const FAILED: i32 = 0;
    const DELIVER: i32 = 1;
    const SKIP: i32 = 2;
    match report(error, || (*filter).matches(message)) {
        Some(true) => DELIVER,
        Some(false) => SKIP,
        None => FAILED,
    }
}

unsafe extern "C" fn destroy(filter: *mut Filter) {
    drop(Box::from_raw(filter));
}

/// It ends before the optional entries, which Keel then takes to be absent.
#[repr(C)]
struct Table {
    struct_size: u32,
    create: unsafe extern "C" fn(*const c_void, Bytes, *mut ErrorText) -> *mut Filter,
    matches: unsafe extern "C" fn(*mut Filter, &Message, *mut ErrorText) -> i32,
    destroy: unsafe extern "C" fn(*mut Filter),
}

#[repr(C)]
struct Plugin {
    struct_size: u32,
    sdk_major: u16,
    sdk_minor: u16,
    kind: i32,
    name: *const u8,
    version: *const u8,
    summary: *const u8,
    aliases: *const u8,
    settings: *const c_void,
    setting_count: u32,
    setting_size: u32,
    cxx_abi: *const u8,
    table: &'static Table,
}

// Its pointers are to constants.
unsafe impl Sync for Plugin {}

const KIND_FILTER: i32 = 3;

const fn c_text(text: &'static str) -> *const u8 {
    assert!(text.as_bytes()[text.len() - 1] == 0, "end it with \\0");
    text.as_ptr()
}

static PLUGIN: Plugin = Plugin {
    struct_size: size_of::<Plugin>() as u32,
    sdk_major: 1,
    sdk_minor: 1,
    kind: KIND_FILTER,
    name: c_text(NAME),
    version: c_text(VERSION),
    summary: c_text(SUMMARY),
    aliases: ptr::null(),
    settings: ptr::null(),
    setting_count: 0,
    setting_size: 0,
    cxx_abi: ptr::null(),
    table: &Table {
        struct_size: size_of::<Table>() as u32,
        create,
        matches,
        destroy,
    },
};

#[no_mangle]
extern "C" fn keel_plugin_entry() -> &'static Plugin {
    &PLUGIN
}
