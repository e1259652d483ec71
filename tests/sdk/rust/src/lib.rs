//! A filter that uses each part of the crate when the request's path asks for it.

use mortise::Direction::{Request, Response};
use mortise::{Buffer, Call, Counter, Filter, Headers, Rejected, Settings, Setup, Stream, Verdict};
use std::time::Duration;

struct Label {
    text: String,
    streams: Counter,
}

impl Settings for Label {
    fn read(setup: &Setup) -> Result<Self, Rejected> {
        let field = setup.config.field("label");
        match field.string("").as_str() {
            "bad" => Err(field.reject("that label is bad")),
            "panic" => panic!("asked to panic in the config"),
            text => Ok(Label { text: text.into(), streams: setup.counter("probe.streams") }),
        }
    }
}

#[derive(Default)]
struct Probe {
    path: String,
}

impl Probe {
    fn panic_at(&self, place: &str) {
        assert_ne!(self.path, format!("/panic/{place}"));
    }

    fn go_on(&self, stream: &Stream<Self>, source: &str, news: &[u8]) {
        self.panic_at(source);
        stream.headers(Request).unwrap().set("x-news", news);
        stream.resume(Request);
    }

    fn start_call(&self, stream: &Stream<Self>) -> Verdict {
        let call = Call { cluster: "side", body: b"question", ..Call::default() };
        let started = stream.call(call, |probe, stream, result| match result {
            Ok(response) => probe.go_on(stream, "call", response.body),
            Err(failure) => {
                stream.reply(502, format!("{failure:?}"));
            }
        });
        started.map_or_else(|failure| stream.reply(503, format!("{failure:?}")), |()| Verdict::Hold)
    }
}

impl Filter for Probe {
    type Settings = Label;

    fn on_request_headers(&mut self, stream: &Stream<Self>, headers: Headers, _: bool) -> Verdict {
        self.path = headers.get(":path").unwrap_or_default().into_owned();
        self.panic_at("request");
        stream.count(stream.settings().streams, 1);
        stream.set_metadata("probe", "client", &stream.info().client_ip);
        match self.path.rsplit('/').next() {
            Some("reset") => stream.reset("asked"),
            Some("call") => self.start_call(stream),
            Some("timer") => {
                let delay = Duration::from_millis(1);
                stream.after(delay, |probe, stream| probe.go_on(stream, "timer", b"fired"));
                Verdict::Hold
            }
            _ => Verdict::Continue,
        }
    }

    fn on_request_body(&mut self, stream: &Stream<Self>, data: Buffer, end: bool) -> Verdict {
        if !end {
            return Verdict::Buffer;
        }
        let body = stream.kept(Request);
        body.take(data);
        body.replace(body.to_vec().into_iter().rev().collect::<Vec<_>>());
        Verdict::Continue
    }

    fn on_request_trailers(&mut self, _: &Stream<Self>, trailers: Headers) -> Verdict {
        trailers.add("x-count", trailers.iter().count().to_string());
        trailers.remove("x-secret");
        Verdict::Continue
    }

    fn on_response_headers(&mut self, stream: &Stream<Self>, headers: Headers, _: bool) -> Verdict {
        self.panic_at("response");
        let label = stream.route_settings().unwrap_or_else(|| stream.settings());
        headers.set("x-label", &label.text);
        headers.set("x-client", stream.metadata("probe", "client").unwrap_or_default().as_bytes());
        headers.set("x-generation", mortise::generation().to_string());
        Verdict::Continue
    }

    fn on_response_body(&mut self, stream: &Stream<Self>, _: Buffer, _: bool) -> Verdict {
        if let Some(trailers) = stream.add_trailers(Response) {
            trailers.set("x-done", "yes");
        }
        Verdict::Continue
    }
}

mortise::plugin! {
    name: "probe",
    version: "1",
    factories: [
        filter::<Probe>("probe", "type.googleapis.com/test.Probe"),
        route::<Label>("probe", "type.googleapis.com/test.ProbeRoute"),
    ],
}
