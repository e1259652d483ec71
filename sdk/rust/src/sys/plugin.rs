use super::Opaque;
use std::os::raw::c_char;

c_declarations! {
    const MT_ABI_MAJOR: u32 = 0;
    const MT_ABI_MINOR: u32 = 1;
    const MT_CONFIG_SERVICE: &str = "mortise.config/1\0";
    const MT_STATS_SERVICE: &str = "mortise.stats/1\0";
    const MT_LOG_TRACE: u32 = 0;
    const MT_LOG_DEBUG: u32 = 1;
    const MT_LOG_INFO: u32 = 2;
    const MT_LOG_WARNING: u32 = 3;
    const MT_LOG_ERROR: u32 = 4;

    struct mt_str {
        data: *const u8,
        size: usize,
    }

    struct mt_host {
        size: usize,
        generation: u64,
        service: unsafe extern "C" fn(*const mt_host, *const u8) -> Opaque,
        log: unsafe extern "C" fn(*const mt_host, u32, mt_str),
    }

    struct mt_setup {
        size: usize,
        config: Opaque,
        stat_prefix: mt_str,
    }

    struct mt_factory {
        size: usize,
        interface: *const u8,
        name: *const u8,
        type_url: *const u8,
        vtable: *const super::mt_http_filter,
        configure: unsafe extern "C" fn(*const mt_setup) -> Opaque,
        release: unsafe extern "C" fn(Opaque),
    }

    struct mt_plugin {
        abi_major: u32,
        abi_minor: u32,
        size: usize,
        name: *const u8,
        version: *const u8,
        factories: *const *const mt_factory,
        load: unsafe extern "C" fn(*const mt_host, Opaque) -> *const c_char,
        save: Option<unsafe extern "C" fn()>,
        unload: unsafe extern "C" fn(),
    }

    struct mt_config_service {
        size: usize,
        field: unsafe extern "C" fn(Opaque, mt_str) -> Opaque,
        count: unsafe extern "C" fn(Opaque) -> usize,
        item: unsafe extern "C" fn(Opaque, usize) -> Opaque,
        key: unsafe extern "C" fn(Opaque) -> mt_str,
        string: unsafe extern "C" fn(Opaque, mt_str) -> mt_str,
        integer: unsafe extern "C" fn(Opaque, i64) -> i64,
        number: unsafe extern "C" fn(Opaque, f64) -> f64,
        boolean: unsafe extern "C" fn(Opaque, bool) -> bool,
        milliseconds: unsafe extern "C" fn(Opaque, u64) -> u64,
        json: unsafe extern "C" fn(Opaque) -> mt_str,
        reject: unsafe extern "C" fn(Opaque, mt_str),
    }

    struct mt_stat {
        cell: u32,
    }

    struct mt_stats_service {
        size: usize,
        counter: unsafe extern "C" fn(mt_str) -> mt_stat,
        gauge: unsafe extern "C" fn(mt_str) -> mt_stat,
        add: unsafe extern "C" fn(mt_stat, i64),
    }
}
