//! Logs as streams of text.

use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;

/// Reads plain or gzip data, in UTF-8 or, after a byte order mark, UTF-16.
pub(crate) fn decoded<'a>(mut input: impl Read + 'a) -> io::Result<impl Read + 'a> {
    let mut magic = Vec::new();
    input.by_ref().take(2).read_to_end(&mut magic)?;
    let is_gzip = magic == [0x1f, 0x8b];
    let input = Cursor::new(magic).chain(input);
    let bytes: Box<dyn Read> = if is_gzip {
        Box::new(MultiGzDecoder::new(input))
    } else {
        Box::new(input)
    };
    Ok(rbacproof_source::text::stream(bytes))
}

#[expect(
    clippy::expect_used,
    reason = "every pattern is a constant that the tests use"
)]
pub(crate) fn pattern<T>(compiled: Result<T, regex::Error>) -> T {
    compiled.expect("a valid pattern")
}
