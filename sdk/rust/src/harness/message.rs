use crate::sys::{mt_field, mt_message, mt_str};
use std::ffi::{CStr, CString};
use std::ptr::null;

type Fields = Vec<(String, String)>;

/// A request or a response.
///
/// Missing pseudo-headers make it a GET of `http://test/`, a POST if it has a body, or a 200. The
/// headers, each piece of the body and the trailers reach the proxy one by one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    pub headers: Fields,
    /// In pieces.
    pub body: Vec<Vec<u8>>,
    pub trailers: Fields,
}

impl Message {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds one piece.
    pub fn with_body(mut self, piece: impl Into<Vec<u8>>) -> Self {
        self.body.push(piece.into());
        self
    }

    pub fn with_trailer(mut self, name: &str, value: &str) -> Self {
        self.trailers.push((name.into(), value.into()));
        self
    }

    /// The first value with this lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        find(&self.headers, name)
    }

    pub fn trailer(&self, name: &str) -> Option<&str> {
        find(&self.trailers, name)
    }

    /// 0 for a request.
    pub fn status(&self) -> u16 {
        self.header(":status").and_then(|status| status.parse().ok()).unwrap_or(0)
    }

    /// The whole body.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body.concat()).into_owned()
    }

    /// # Safety
    /// `raw` is a valid message that the harness returned.
    pub(super) unsafe fn copy(raw: &mt_message) -> Self {
        let text = |text| CStr::from_ptr(text).to_string_lossy().into_owned();
        let fields = |list: *const mt_field| {
            let fields =
                (0..).map(|index| *list.add(index)).take_while(|field| !field.name.is_null());
            fields.map(|field| (text(field.name), text(field.value))).collect()
        };
        Message {
            headers: fields(raw.headers),
            body: vec![(*raw.body).bytes().to_vec()],
            trailers: fields(raw.trailers),
        }
    }
}

fn find<'a>(fields: &'a Fields, wanted: &str) -> Option<&'a str> {
    fields.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str())
}

pub(super) fn c_string(text: impl AsRef<[u8]>) -> Result<CString, String> {
    CString::new(text.as_ref()).map_err(|error| error.to_string())
}

/// The C form of a message.
pub(super) struct MessageView<'a> {
    headers: Vec<mt_field>,
    body: Vec<mt_str>,
    trailers: Vec<mt_field>,
    // These own what the lists above point to.
    _strings: Vec<CString>,
    _message: &'a Message,
}

impl<'a> MessageView<'a> {
    pub fn new(message: &'a Message) -> Result<Self, String> {
        let mut strings = Vec::new();
        let mut list = |fields: &Fields| -> Result<Vec<mt_field>, String> {
            let mut list = Vec::new();
            for (name, value) in fields {
                strings.extend([c_string(name)?, c_string(value)?]);
                let pair = &strings[strings.len() - 2..];
                list.push(mt_field { name: pair[0].as_ptr(), value: pair[1].as_ptr() });
            }
            list.push(mt_field { name: null(), value: null() });
            Ok(list)
        };
        Ok(MessageView {
            headers: list(&message.headers)?,
            body: message.body.iter().map(mt_str::new).collect(),
            trailers: list(&message.trailers)?,
            _strings: strings,
            _message: message,
        })
    }

    pub fn raw(&self) -> mt_message {
        mt_message {
            headers: self.headers.as_ptr(),
            body: self.body.as_ptr(),
            piece_count: self.body.len(),
            trailers: self.trailers.as_ptr(),
        }
    }
}
