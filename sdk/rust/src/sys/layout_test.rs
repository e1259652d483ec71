//! Has the C compiler check every declaration of this module against the headers.

use std::io::Write;
use std::mem::{align_of, size_of};
use std::path::Path;
use std::process::{Command, Stdio};

pub trait Constant {
    fn condition(self, name: &str) -> String;
}

impl Constant for u32 {
    fn condition(self, name: &str) -> String {
        // The minor version rises as the headers grow.
        let relation = if name == "MT_ABI_MINOR" { ">=" } else { "==" };
        format!("{name} {relation} {self}")
    }
}

impl Constant for &str {
    fn condition(self, name: &str) -> String {
        let text = self.strip_suffix('\0').expect("an id ends with NUL");
        format!("__builtin_strcmp({name}, {text:?}) == 0")
    }
}

/// A sized struct may have had fields appended that this crate does not declare.
pub fn size_condition<T>(name: &str, fields: &[&str]) -> String {
    let is_sized = matches!(fields, ["size", ..] | ["abi_major", "abi_minor", "size", ..]);
    let relation = if is_sized { ">=" } else { "==" };
    let (size, alignment) = (size_of::<T>(), align_of::<T>());
    format!("sizeof({name}) {relation} {size} && _Alignof({name}) == {alignment}")
}

pub fn field_condition<T, F>(name: &str, field: &str, whole: *const T, part: *const F) -> String {
    let field = field.trim_start_matches("r#");
    let (offset, size) = (part as usize - whole as usize, size_of::<F>());
    format!("offsetof({name}, {field}) == {offset} && sizeof((({name}*)0)->{field}) == {size}")
}

/// The compiler's complaints, if any of the conditions is false.
fn check_in_c(conditions: &[String]) -> Result<(), String> {
    // The headers are in the first place in the source tree, and in the second once installed.
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut compiler = Command::new("cc")
        .args(["-fsyntax-only", "-xc", "-"])
        .args(["-I".into(), here.join("../include"), "-I".into(), here.join("../../../include")])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut source = compiler.stdin.take().unwrap();
    writeln!(source, "#include <mortise/abi.h>\n#include <mortise/harness.h>").unwrap();
    for condition in conditions {
        writeln!(source, "_Static_assert({condition}, {condition:?});").unwrap();
    }
    drop(source);
    let output = compiler.wait_with_output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr).into();
    output.status.success().then_some(()).ok_or(complaints)
}

#[test]
fn declarations_agree_with_the_headers() {
    let modules =
        [super::harness::c_conditions, super::http::c_conditions, super::plugin::c_conditions];
    for conditions in modules {
        check_in_c(&conditions()).unwrap_or_else(|complaints| panic!("{complaints}"));
    }
}

#[test]
fn a_disagreement_is_noticed() {
    let complaints = check_in_c(&[size_condition::<u8>("mt_str", &["data"])]).unwrap_err();
    assert!(complaints.contains("sizeof(mt_str) == 1"), "{complaints}");
}

#[test]
fn a_sized_struct_may_be_longer_in_the_headers_but_not_shorter() {
    assert_eq!(check_in_c(&[size_condition::<usize>("mt_host", &["size"])]), Ok(()));
    assert!(check_in_c(&[size_condition::<[usize; 999]>("mt_host", &["size"])]).is_err());
}
