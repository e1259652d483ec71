use mortise::harness::{built_plugin, Fault, Harness, Message, Options};

type Outcome = Result<(), String>;

fn start(label: &str, per_route: &str, clusters: &[&str]) -> Result<Harness, String> {
    let config = format!("{{'@type': type.googleapis.com/test.Probe, label: {label}}}");
    let filters = format!("- {{name: probe, typed_config: {config}}}");
    Harness::start(&Options {
        per_route,
        clusters,
        ..Options::new(built_plugin("probe"), &filters)
    })
}

fn plain() -> Result<Harness, String> {
    start("plain", "", &["side"])
}

fn get(path: &str) -> Message {
    Message::new().with_header(":path", path)
}

#[test]
fn edits_bodies_and_trailers() -> Outcome {
    let mut harness = plain()?;
    harness.answer("backend", &Message::new().with_body("text"))?;

    let request = Message::new().with_body("ab").with_body("cd").with_trailer("x-secret", "1");
    let response = harness.send(&request)?;

    let seen = &harness.seen("backend")[0];
    assert_eq!(seen.text(), "dcba");
    assert_eq!(seen.trailers, [("x-count".into(), "1".into())]);
    assert_eq!(response.trailer("x-done"), Some("yes"));
    Ok(())
}

#[test]
fn reads_route_settings_info_and_metadata() -> Outcome {
    assert_eq!(plain()?.send(&get("/"))?.header("x-label"), Some("plain"));

    let per_route = "probe: {'@type': type.googleapis.com/test.ProbeRoute, label: routed}";
    let response = start("plain", per_route, &[])?.send(&get("/"))?;
    assert_eq!(response.header("x-label"), Some("routed"));
    assert_eq!(response.header("x-client"), Some("127.0.0.1"));
    Ok(())
}

#[test]
fn a_timer_or_a_call_resumes_the_request() -> Outcome {
    let mut harness = plain()?;
    harness.answer("side", &Message::new().with_body("answer"))?;
    for (path, news) in [("/timer", "fired"), ("/call", "answer")] {
        harness.send(&get(path))?;
        assert_eq!(harness.seen("backend")[0].header("x-news"), Some(news));
    }
    assert_eq!(harness.seen("side")[0].text(), "question");
    Ok(())
}

#[test]
fn a_failed_call_says_why() -> Outcome {
    assert_eq!(start("plain", "", &[])?.send(&get("/call"))?.text(), "NoCluster");

    let mut harness = plain()?;
    harness.fail("side", Fault::Reset)?;
    assert_eq!(harness.send(&get("/call"))?.text(), "Broken");
    Ok(())
}

#[test]
fn resets_a_stream() -> Outcome {
    assert_eq!(plain()?.send(&get("/reset")), Err("the proxy reset the stream".into()));
    Ok(())
}

#[test]
fn a_panic_is_a_500_for_that_stream_alone() -> Outcome {
    let mut harness = plain()?;
    for place in ["request", "response", "timer", "call"] {
        assert_eq!(harness.send(&get(&format!("/panic/{place}")))?.status(), 500, "{place}");
        assert_eq!(harness.send(&get("/"))?.status(), 200);
    }
    Ok(())
}

#[test]
fn a_rejection_or_a_panic_refuses_the_config() {
    for (label, reason) in [("bad", "that label is bad"), ("panic", "the plugin panicked")] {
        let error = start(label, "", &[]).err().expect("a refusal");
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn counters_outlast_a_reload() -> Outcome {
    let mut harness = plain()?;
    assert_eq!(harness.send(&get("/"))?.header("x-generation"), Some("1"));
    harness.reload()?;
    assert_eq!(harness.send(&get("/"))?.header("x-generation"), Some("2"));
    assert_eq!(harness.stat("http.test.probe.streams")?, 2);
    Ok(())
}
