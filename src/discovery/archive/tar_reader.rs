//! Reads the entries of a tar stream, and rejects the headers that npm, pip and tar parse differently.

use std::io::{self, Read};
use std::mem;

use tar::{EntryType, Header};

use super::extractor::ArchiveExtractor;
use crate::source::limits::MIB;

const BLOCK_BYTES: u64 = 512;
/// Extension headers are buffered in memory. npm ignores a larger one.
const MAX_EXTENSION_BYTES: u64 = MIB;
/// The offset of the ustar `prefix` field, which only pip applies in other header formats.
const PREFIX_OFFSET: usize = 345;

/// The fields that pax and GNU extension headers set for the next entry.
#[derive(Default)]
struct HeaderOverrides {
    path: Option<Vec<u8>>,
    link_target: Option<Vec<u8>>,
    size: Option<Vec<u8>>,
}

/// Reads all of `stream`, since npm continues after a zero block and gzip's checksum comes last.
/// Returns `true` if the stream ends with a zero block.
pub fn extract_tar(mut stream: impl Read, extractor: &mut ArchiveExtractor) -> io::Result<bool> {
    let mut overrides = HeaderOverrides::default();
    let mut is_terminated = false;
    while let Some(header) = read_header(&mut stream)? {
        is_terminated = header.as_bytes().iter().all(|&byte| byte == 0);
        if is_terminated {
            overrides.require_empty("a zero block follows an extension header")?;
            extractor.start_section(BLOCK_BYTES)?;
            continue;
        }
        verify_checksum(&header)?;
        let size = header.entry_size()?;
        extractor.reserve_bytes(size)?;
        let mut content = (&mut stream).take(size);
        match header.entry_type() {
            EntryType::XHeader
            | EntryType::XGlobalHeader
            | EntryType::GNULongName
            | EntryType::GNULongLink => overrides.read_extension(&header, &mut content)?,
            _ => extract_entry(&header, mem::take(&mut overrides), &mut content, extractor)?,
        }
        let unread_bytes = (content.limit()).saturating_add(size.wrapping_neg() % BLOCK_BYTES);
        content.set_limit(unread_bytes);
        if io::copy(&mut content, &mut io::sink())? < unread_bytes {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(is_terminated)
}

fn read_header(stream: &mut impl Read) -> io::Result<Option<Header>> {
    let mut header = Header::new_old();
    let (first_byte, rest) = header.as_mut_bytes().split_at_mut(1);
    if stream.read(first_byte)? == 0 {
        return Ok(None);
    }
    stream.read_exact(rest)?;
    Ok(Some(header))
}

fn verify_checksum(header: &Header) -> io::Result<()> {
    let mut expected_header = header.clone();
    expected_header.set_cksum();
    match header.cksum().ok() == expected_header.cksum().ok() {
        true => Ok(()),
        false => Err(io::Error::other("a tar header has an invalid checksum")),
    }
}

fn extract_entry(
    header: &Header,
    overrides: HeaderOverrides,
    content: &mut impl Read,
    extractor: &mut ArchiveExtractor,
) -> io::Result<()> {
    let decode_name = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let name = decode_name(overrides.path.as_deref().unwrap_or(&header.path_bytes()));
    let link_target = (overrides.link_target.as_deref().map(decode_name))
        .or_else(|| header.link_name_bytes().as_deref().map(decode_name));
    let size = header.entry_size()?;
    let is_file = matches!(
        header.entry_type(),
        EntryType::Regular | EntryType::Continuous
    ) && !name.ends_with('/');
    let create_error = |defect: &str| {
        io::Error::other(format!(
            "the entry `{name}` {defect}, which npm, pip and tar read differently"
        ))
    };
    if (overrides.size).is_some_and(|pax_size| pax_size != size.to_string().as_bytes()) {
        return Err(create_error("has two sizes"));
    }
    if header.as_ustar().is_none() && header.as_bytes()[PREFIX_OFFSET] != 0 {
        return Err(create_error("has a path prefix outside a ustar header"));
    }
    match (header.entry_type(), link_target) {
        (_, None) if is_file => extractor.write_file(&name, content),
        (_, Some(_)) if is_file => Err(create_error("is a regular file with a link target")),
        _ if size > 0 => Err(create_error("has content but is not a regular file")),
        (EntryType::Link, Some(target)) => extractor.create_hard_link(&name, &target),
        (EntryType::Symlink, Some(target)) => {
            extractor.defer_symlink(&name, &target);
            Ok(())
        }
        _ => {
            extractor.skip_entry(&name);
            Ok(())
        }
    }
}

impl HeaderOverrides {
    fn read_extension(&mut self, header: &Header, content: &mut impl Read) -> io::Result<()> {
        if header.entry_size()? > MAX_EXTENSION_BYTES {
            return Err(io::Error::other("an entry's headers are too long"));
        }
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes)?;
        let long_name = bytes.strip_suffix(b"\0").unwrap_or(&bytes);
        match header.entry_type() {
            // npm skips such a header and reads its content as the next header.
            _ if header.path_bytes().is_empty() || header.link_name_bytes().is_some() => {
                Err(io::Error::other("an extension header is malformed"))
            }
            EntryType::GNULongName => set_field_once(&mut self.path, long_name),
            EntryType::GNULongLink => set_field_once(&mut self.link_target, long_name),
            EntryType::XHeader => self.read_pax_records(&bytes),
            _ => {
                self.read_pax_records(&bytes)?;
                self.require_empty("a global pax header sets or follows a path or a size")
            }
        }
    }

    /// Each record is `LENGTH KEY=VALUE\n`. The `tar` crate splits records at every newline, which
    /// fails on the binary attributes that macOS writes.
    fn read_pax_records(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let (key, value, rest) = split_pax_record(bytes)
                .ok_or_else(|| io::Error::other("a pax record is malformed"))?;
            // npm also splits at newlines, and so finds a record inside another.
            let has_nested_record = [key, value].iter().any(|text| {
                text.contains(&b'\n')
                    && ([" path=", " size=", " type="].iter())
                        .any(|field| memchr::memmem::find(text, field.as_bytes()).is_some())
            });
            match key {
                _ if has_nested_record || key == b"type" || key.starts_with(b"GNU.sparse") => {
                    let key = String::from_utf8_lossy(key);
                    return Err(io::Error::other(format!(
                        "npm, pip and tar read the pax record `{key}` differently"
                    )));
                }
                b"path" => set_field_once(&mut self.path, value)?,
                b"linkpath" => set_field_once(&mut self.link_target, value)?,
                b"size" => set_field_once(&mut self.size, value)?,
                _ => {}
            }
            bytes = rest;
        }
        Ok(())
    }

    fn require_empty(&self, message: &str) -> io::Result<()> {
        match (&self.path, &self.link_target, &self.size) {
            (None, None, None) => Ok(()),
            _ => Err(io::Error::other(message)),
        }
    }
}

/// Returns the key and value of the first record in `bytes`, and the remaining records.
fn split_pax_record(bytes: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let digit_count = bytes.iter().take_while(|it| it.is_ascii_digit()).count();
    let length = str::from_utf8(&bytes[..digit_count]).ok()?.parse().ok()?;
    let (record, rest) = bytes
        .split_at_checked(length)
        .filter(|_| bytes[0] != b'0')?;
    let assignment = (record.get(digit_count..)?.strip_prefix(b" ")?).strip_suffix(b"\n")?;
    let separator_offset = memchr::memchr(b'=', assignment)?;
    let (key, value) = assignment.split_at(separator_offset);
    Some((key, &value[1..], rest))
}

fn set_field_once(field: &mut Option<Vec<u8>>, value: &[u8]) -> io::Result<()> {
    let is_portable = !value.is_empty() && memchr::memchr2(0, b'\n', value).is_none();
    match field.replace(value.to_vec()) {
        None if is_portable => Ok(()),
        _ => Err(io::Error::other(
            "an extension header repeats a field, or its value is empty or contains NUL or a newline",
        )),
    }
}
