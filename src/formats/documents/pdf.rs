//! The text of each page of a PDF.

use std::io;

use flate2::bufread::ZlibDecoder;
use pdf_extract::content::Content;
use pdf_extract::{Dictionary, Document, Object, PlainTextOutput, output_doc_page};

use super::check_length;
use crate::formats::{Reason, Source, io_problem, limits, packed};

fn damaged<E>(_: E) -> Reason {
    "it is damaged, or is a PDF whose text cannot be read".to_owned()
}

pub fn pages(source: &Source) -> Result<Vec<String>, Reason> {
    let bytes = source.read(0, usize::MAX).map_err(io_problem)?;
    check_streams(&bytes)?;
    let mut document = Document::load_mem(&bytes).map_err(damaged)?;
    if document.is_encrypted() {
        document.decrypt("").map_err(|_| "it is protected by a password")?;
    }
    let (mut pages, mut length) = (Vec::new(), 0);
    for (number, page) in document.get_pages() {
        let (own, inherited) = document.get_page_resources(page).map_err(damaged)?;
        let resources = own.or_else(|| document.get_dictionary(*inherited.first()?).ok());
        let content = document.get_page_content(page).map_err(damaged)?;
        resources.map_or(Ok(()), |resources| check_forms(&document, &content, resources, 0, &mut 100_000))?;
        let mut text = String::new();
        output_doc_page(&document, &mut PlainTextOutput::new(&mut text), number).map_err(damaged)?;
        length += text.len();
        check_length(length)?;
        pages.push(text.trim().to_owned());
    }
    match pages.iter().all(String::is_empty) {
        true => Err("it has no text. If it is a scan, it needs text recognition first".to_owned()),
        false => Ok(pages),
    }
}

/// The library unpacks a stream whole, however large it turns out.
fn check_streams(bytes: &[u8]) -> Result<(), Reason> {
    let mut room = limits::most_unpacked(bytes.len() as u64);
    for start in memchr::memmem::find_iter(bytes, b"stream") {
        let stream = ZlibDecoder::new(bytes[start + 6..].trim_ascii_start());
        // What is not packed in this way fails at once, and is none the worse for it.
        if packed::copy_within(stream, &mut io::sink(), &mut room)
            .is_err_and(|reason| reason == limits::unpacks_too_far())
        {
            return Err(limits::unpacks_too_far());
        }
    }
    Ok(())
}

/// The library follows forms within forms until its stack ends, so one that draws itself must be found first.
fn check_forms(
    document: &Document,
    content: &[u8],
    resources: &Dictionary,
    depth: usize,
    room: &mut usize,
) -> Result<(), Reason> {
    let within = |dictionary, key| Dictionary::get_deref(dictionary, key, document).ok();
    let Some(forms) = within(resources, b"XObject").and_then(|forms| forms.as_dict().ok()) else { return Ok(()) };
    let operations = Content::decode(content).map(|content| content.operations).unwrap_or_default();
    for name in operations
        .iter()
        .filter(|operation| operation.operator == "Do")
        .filter_map(|operation| operation.operands.first())
    {
        let Some(Object::Stream(form)) = name.as_name().ok().and_then(|name| forms.get_deref(name, document).ok())
        else {
            continue;
        };
        *room = room
            .checked_sub(1)
            .filter(|_| depth < limits::MOST_LEVELS)
            .ok_or("its drawings contain each other without end")?;
        let own = form.dict.get_deref(b"Resources", document).and_then(Object::as_dict).unwrap_or(resources);
        check_forms(document, &form.get_plain_content().unwrap_or_default(), own, depth + 1, room)?;
    }
    Ok(())
}
