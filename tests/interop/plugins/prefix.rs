//! `[filter.prefix]` delivers the messages whose body starts with the expression. It shares nothing
//! with Keel but the layouts in `<keel/filter.h>`.

use std::mem::size_of;
use std::os::raw::{c_char, c_int, c_void};
use std::{ptr, slice};

#[repr(C)]
#[derive(Clone, Copy)]
struct Bytes {
    data: *const u8,
    size: usize,
}

impl Bytes {
    unsafe fn as_slice<'a>(self) -> &'a [u8] {
        match self.size {
            0 => &[],
            size => slice::from_raw_parts(self.data, size),
        }
    }
}

#[repr(C)]
struct Message {
    struct_size: u32,
    this: *mut c_void,
    topic: Bytes,
    tag: Bytes,
    keys: Bytes,
    property: unsafe extern "C" fn(*mut c_void, Bytes, *mut Bytes) -> c_int,
    body: unsafe extern "C" fn(*mut c_void, *mut Bytes) -> c_int,
}

type Prefix = Vec<u8>;
type ErrorText = [u8; 512];

/// It ends before the optional `tags`.
#[repr(C)]
struct Filter {
    struct_size: u32,
    create: unsafe extern "C" fn(*const c_void, Bytes, *mut ErrorText) -> Box<Prefix>,
    matches: unsafe extern "C" fn(&Prefix, &Message, *mut ErrorText) -> i32,
    destroy: extern "C" fn(Box<Prefix>),
}

#[repr(C)]
pub struct Plugin {
    struct_size: u32,
    sdk_major: u16,
    sdk_minor: u16,
    kind: i32,
    name: *const c_char,
    version: *const c_char,
    summary: *const c_char,
    aliases: *const c_char,
    settings: *const c_void,
    setting_count: u32,
    setting_size: u32,
    cxx_abi: *const c_char,
    table: &'static Filter,
}

// Its pointers are to constants.
unsafe impl Sync for Plugin {}

const KIND_FILTER: i32 = 3;
const FAILED: i32 = 0;
const DELIVER: i32 = 1;
const SKIP: i32 = 2;

#[allow(clippy::box_collection)]
unsafe extern "C" fn create(_: *const c_void, text: Bytes, _: *mut ErrorText) -> Box<Prefix> {
    Box::new(text.as_slice().to_vec())
}

unsafe extern "C" fn matches(prefix: &Prefix, message: &Message, error: *mut ErrorText) -> i32 {
    let mut body = message.topic;
    if (message.body)(message.this, &mut body) == 0 {
        let reason = b"the body cannot be decompressed\0";
        ptr::copy_nonoverlapping(reason.as_ptr(), error.cast(), reason.len());
        FAILED
    } else if body.as_slice().starts_with(prefix) {
        DELIVER
    } else {
        SKIP
    }
}

extern "C" fn destroy(_: Box<Prefix>) {}

/// `c"..."` is newer than Debian 12's compiler.
const fn c_text(with_zero: &'static str) -> *const c_char {
    with_zero.as_ptr().cast()
}

static PLUGIN: Plugin = Plugin {
    struct_size: size_of::<Plugin>() as u32,
    sdk_major: 1,
    sdk_minor: 0,
    kind: KIND_FILTER,
    name: c_text("prefix\0"),
    version: c_text("1.0\0"),
    summary: c_text("Matches the start of the body.\0"),
    aliases: ptr::null(),
    settings: ptr::null(),
    setting_count: 0,
    setting_size: 0,
    cxx_abi: ptr::null(),
    table: &Filter {
        struct_size: size_of::<Filter>() as u32,
        create,
        matches,
        destroy,
    },
};

#[no_mangle]
pub extern "C" fn keel_plugin_entry() -> &'static Plugin {
    &PLUGIN
}
