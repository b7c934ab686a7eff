//! Reads the entries of a zip archive from its central directory.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use super::extractor::ArchiveExtractor;

const CENTRAL_HEADER_BYTES: usize = 46;
const NAME_LENGTH_OFFSET: usize = 28;

/// Like pip, writes a link entry as a regular file, and keeps the last of two equal names.
pub fn extract_zip(archive: &Path, extractor: &mut ArchiveExtractor) -> io::Result<()> {
    let mut zip = zip::ZipArchive::new(BufReader::new(File::open(archive)?))?;
    let mut header_reader = BufReader::new(File::open(archive)?);
    for index in 0..zip.len() {
        extractor.reserve_bytes(zip.by_index_raw(index)?.size())?;
    }
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index)?;
        let (name, size) = (entry.name()?.into_owned(), entry.size());
        let header_name = read_header_name(&mut header_reader, entry.central_header_start())?;
        // Only some tools apply the Unicode Path extra field.
        if header_name.is_ascii() && header_name != name.as_bytes() {
            let header_name = String::from_utf8_lossy(&header_name);
            extractor.report_ambiguity(format!("the entry `{header_name}` is also named `{name}`"));
        }
        if entry.is_dir() {
            continue;
        }
        let mut content = (&mut entry).take(size);
        extractor.write_file(&name, &mut content)?;
        io::copy(&mut content, &mut io::sink())?;
        // Reading to the end also verifies the checksum.
        if entry.read(&mut [0])? > 0 {
            return Err(io::Error::other(format!(
                "entry `{name}` exceeds its declared size of {size} bytes"
            )));
        }
    }
    Ok(())
}

fn read_header_name(reader: &mut BufReader<File>, header_offset: u64) -> io::Result<Vec<u8>> {
    let mut header = [0; CENTRAL_HEADER_BYTES];
    reader.seek(SeekFrom::Start(header_offset))?;
    reader.read_exact(&mut header)?;
    let length = u16::from_le_bytes([header[NAME_LENGTH_OFFSET], header[NAME_LENGTH_OFFSET + 1]]);
    let mut name = vec![0; length.into()];
    reader.read_exact(&mut name)?;
    Ok(name)
}
