//! Decompresses every member of a gzip stream, and verifies each checksum.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

/// Unlike `MultiGzDecoder`, accepts the trailing zeros that bsdtar writes to a pipe.
pub struct GzipReader<R>(Option<GzDecoder<R>>);

impl<R: BufRead> GzipReader<R> {
    pub fn new(stream: R) -> Self {
        Self(Some(GzDecoder::new(stream)))
    }
}

impl<R: BufRead> Read for GzipReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.0.take() {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                self.0 = Some(member);
                return Ok(length);
            }
            let mut stream = member.into_inner();
            if stream.fill_buf()?.first().is_some_and(|&byte| byte != 0) {
                self.0 = Some(GzDecoder::new(stream));
            } else if stream.bytes().any(|byte| !matches!(byte, Ok(0))) {
                return Err(io::Error::other("data follows the gzip stream's padding"));
            }
        }
        Ok(0)
    }
}
