use super::{mt_str, Opaque};

pub type mt_timer_callback = unsafe extern "C" fn(*mut mt_filter, Opaque);
pub type mt_call_callback = unsafe extern "C" fn(*mut mt_filter, Opaque, *const mt_call_result);

c_declarations! {
    const MT_BUFFER_SERVICE: &str = "mortise.buffer/1\0";
    const MT_HEADERS_SERVICE: &str = "mortise.headers/1\0";
    const MT_HTTP_CALL_SERVICE: &str = "mortise.http_call/1\0";
    const MT_HTTP_FILTER: &str = "mortise.http_filter/1\0";
    const MT_HTTP_FILTER_ROUTE: &str = "mortise.http_filter_route/1\0";
    const MT_STREAM_SERVICE: &str = "mortise.stream/1\0";
    const MT_TIMER_SERVICE: &str = "mortise.timer/1\0";
    const MT_ARENA_ALIGNMENT: u32 = 16;
    const MT_LEVEL_COUNT: u32 = 4;
    const MT_REQUEST: u32 = 0;
    const MT_RESPONSE: u32 = 1;
    const MT_CONTINUE: u32 = 0;
    const MT_HOLD: u32 = 1;
    const MT_BUFFER: u32 = 2;
    const MT_HTTP10: u32 = 0;
    const MT_HTTP11: u32 = 1;
    const MT_HTTP2: u32 = 2;
    const MT_FAILURE_NONE: u32 = 0;
    const MT_FAILURE_NO_CLUSTER: u32 = 1;
    const MT_FAILURE_NO_ENDPOINT: u32 = 2;
    const MT_FAILURE_OVERFLOW: u32 = 3;
    const MT_FAILURE_CONNECT: u32 = 4;
    const MT_FAILURE_CONNECT_TIMEOUT: u32 = 5;
    const MT_FAILURE_INVALID_REQUEST: u32 = 10;
    const MT_FAILURE_TIMEOUT: u32 = 11;
    const MT_FAILURE_TOO_LARGE: u32 = 12;

    struct mt_header {
        name: mt_str,
        value: mt_str,
        spelling: *const u8,
        token: u32,
    }

    struct mt_headers {
        items: *mut mt_header,
        count: u32,
        capacity: u32,
        tokens: u64,
        arena: Opaque,
    }

    struct mt_headers_service {
        size: usize,
        create: unsafe extern "C" fn(Opaque, u32) -> *mut mt_headers,
        find: unsafe extern "C" fn(*const mt_headers, mt_str) -> *mut mt_header,
        add: unsafe extern "C" fn(*mut mt_headers, mt_str, mt_str) -> bool,
        set: unsafe extern "C" fn(*mut mt_headers, mt_str, mt_str) -> bool,
        remove: unsafe extern "C" fn(*mut mt_headers, mt_str),
    }

    struct mt_slice {
        data: *const u8,
        size: usize,
        block: Opaque,
    }

    struct mt_buffer {
        slices: *const mt_slice,
        count: usize,
        size: usize,
    }

    struct mt_buffer_service {
        size: usize,
        create: unsafe extern "C" fn(Opaque) -> *mut mt_buffer,
        append: unsafe extern "C" fn(*mut mt_buffer, mt_str),
        reserve: unsafe extern "C" fn(*mut mt_buffer, usize) -> *mut u8,
        commit: unsafe extern "C" fn(*mut mt_buffer, usize),
        r#move: unsafe extern "C" fn(*mut mt_buffer, *mut mt_buffer, usize),
        share: unsafe extern "C" fn(*mut mt_buffer, mt_slice),
        drain: unsafe extern "C" fn(*mut mt_buffer, usize),
        linearize: unsafe extern "C" fn(*mut mt_buffer, usize) -> mt_str,
    }

    struct mt_filter {
        config: Opaque,
        state: Opaque,
        arena: Opaque,
    }

    struct mt_message_hooks {
        headers: unsafe extern "C" fn(*mut mt_filter, *mut mt_headers, bool) -> u32,
        body: Option<unsafe extern "C" fn(*mut mt_filter, *mut mt_buffer, bool) -> u32>,
        trailers: unsafe extern "C" fn(*mut mt_filter, *mut mt_headers) -> u32,
    }

    struct mt_http_filter {
        size: usize,
        state_size: usize,
        terminal: bool,
        start: unsafe extern "C" fn(*mut mt_filter),
        finish: unsafe extern "C" fn(*mut mt_filter),
        request: mt_message_hooks,
        response: mt_message_hooks,
        response_blocked: Option<unsafe extern "C" fn(*mut mt_filter, bool)>,
    }

    struct mt_reply {
        size: usize,
        status: u32,
        body: mt_str,
        details: mt_str,
        headers: *const mt_headers,
    }

    struct mt_stream_info {
        size: usize,
        protocol: u32,
        secure: bool,
        start_time_ms: u64,
        client_ip: mt_str,
        peer_address: mt_str,
        local_address: mt_str,
        server_name: mt_str,
        peer_subject: mt_str,
    }

    struct mt_stream_service {
        size: usize,
        headers: unsafe extern "C" fn(*mut mt_filter, u32) -> *mut mt_headers,
        trailers: unsafe extern "C" fn(*mut mt_filter, u32) -> *mut mt_headers,
        add_trailers: unsafe extern "C" fn(*mut mt_filter, u32) -> *mut mt_headers,
        kept: unsafe extern "C" fn(*mut mt_filter, u32) -> *mut mt_buffer,
        resume: unsafe extern "C" fn(*mut mt_filter, u32),
        reply: unsafe extern "C" fn(*mut mt_filter, *const mt_reply),
        respond: unsafe extern "C" fn(*mut mt_filter, Opaque),
        reset: unsafe extern "C" fn(*mut mt_filter, mt_str),
        pause_request: unsafe extern "C" fn(*mut mt_filter, bool),
        route_config: unsafe extern "C" fn(*mut mt_filter, u32) -> Opaque,
        info: unsafe extern "C" fn(*mut mt_filter) -> *const mt_stream_info,
        metadata: unsafe extern "C" fn(*mut mt_filter, mt_str, mt_str) -> mt_str,
        set_metadata: unsafe extern "C" fn(*mut mt_filter, mt_str, mt_str, mt_str),
    }

    struct mt_timer_service {
        size: usize,
        now_ms: unsafe extern "C" fn() -> u64,
        create: unsafe extern "C" fn(*mut mt_filter, mt_timer_callback, Opaque) -> Opaque,
        start: unsafe extern "C" fn(Opaque, u64),
        stop: unsafe extern "C" fn(Opaque),
    }

    struct mt_call_request {
        size: usize,
        cluster: mt_str,
        headers: *mut mt_headers,
        body: mt_str,
        timeout_ms: u64,
    }

    struct mt_call_result {
        size: usize,
        failure: u32,
        status: u32,
        headers: *mut mt_headers,
        body: mt_str,
    }

    struct mt_http_call_service {
        size: usize,
        call: unsafe extern "C" fn(
            *mut mt_filter, *const mt_call_request, mt_call_callback, Opaque) -> u32,
    }
}
