use mortise::{Filter, Headers, Rejected, Settings, Setup, Stream, Verdict};

/// Read once from the filter's config, and shared by all workers.
struct Greeting(String);

impl Settings for Greeting {
    fn read(setup: &Setup) -> Result<Self, Rejected> {
        let audience = setup.config.field("audience").string("stranger");
        Ok(Greeting(format!("hello, {audience}")))
    }
}

/// One of these is made for each request.
#[derive(Default)]
struct Greeter;

impl Filter for Greeter {
    type Settings = Greeting;

    fn on_response_headers(&mut self, stream: &Stream<Self>, headers: Headers, _: bool) -> Verdict {
        headers.set("x-greeting", &stream.settings().0);
        Verdict::Continue
    }
}

mortise::plugin! {
    name: "@NAME@",
    version: env!("CARGO_PKG_VERSION"),
    factories: [filter::<Greeter>("@NAME@", "type.googleapis.com/plugins.@IDENTIFIER@.Config")],
}
