use super::mt_str;
use std::os::raw::c_char;

c_declarations! {
    const MT_FAULT_RESET: u32 = 0;
    const MT_FAULT_STALL: u32 = 1;

    struct mt_field {
        name: *const c_char,
        value: *const c_char,
    }

    struct mt_message {
        headers: *const mt_field,
        body: *const mt_str,
        piece_count: usize,
        trailers: *const mt_field,
    }

    struct mt_harness_options {
        size: usize,
        plugin: *const c_char,
        filters: *const c_char,
        per_route: *const c_char,
        clusters: *const *const c_char,
        timeout_ms: u64,
    }
}
