//! Bytes to text and back. Text is UTF-8, or UTF-16 after a byte order mark.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The byte order mark. Files that were joined with `cat` have one each, so it can start any line.
pub const MARK: &str = "\u{feff}";

/// A stream as UTF-8, without its byte order mark.
pub fn stream(bytes: impl Read) -> impl Read {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.utf8_passthru(true).strip_bom(true).build(bytes)
}

/// A whole file as text, or what is wrong with it.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let line = |at| bytes[..at].iter().filter(|byte| **byte == b'\n').count() + 1;
    match text {
        Some(text) if text.contains('\0') => Err("has a NUL character, so it is not text".into()),
        Some(text) => Ok(text.into_owned()),
        None if encoding == UTF_8 => {
            let line = line(Encoding::utf8_valid_up_to(bytes));
            Err(format!("is not valid UTF-8 on line {line}"))
        }
        None => Err("is not valid UTF-16".into()),
    }
}

/// `text` in the encoding of `stored`, with its byte order mark if it has one.
pub(crate) fn encode(text: &str, stored: &[u8]) -> Vec<u8> {
    let marked = format!("{MARK}{text}");
    let utf16 = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
    match Encoding::for_bom(stored) {
        Some((encoding, _)) if encoding == UTF_16LE => utf16(u16::to_le_bytes),
        Some((encoding, _)) if encoding == UTF_16BE => utf16(u16::to_be_bytes),
        Some(_) => marked.into_bytes(),
        None => text.into(),
    }
}
