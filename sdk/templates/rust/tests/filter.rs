//! Runs the built plugin in the real filter chain.

use mortise::harness::{built_plugin, Harness, Message, Options};

const FILTERS: &str = r#"
- name: "@NAME@"
  typed_config:
    "@type": type.googleapis.com/plugins.@IDENTIFIER@.Config
    audience: tester
"#;

#[test]
fn greets() -> Result<(), String> {
    let mut harness = Harness::start(&Options::new(built_plugin("@IDENTIFIER@"), FILTERS))?;
    harness.answer("backend", &Message::new().with_body("from the backend"))?;

    let response = harness.send(&Message::new().with_header(":path", "/page"))?;

    assert_eq!(response.header("x-greeting"), Some("hello, tester"));
    assert_eq!(response.text(), "from the backend");
    assert_eq!(harness.seen("backend")[0].header(":path"), Some("/page"));
    Ok(())
}
