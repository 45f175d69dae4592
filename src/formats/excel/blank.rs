//! A workbook without sheets, for a file that is not there yet.

use std::io::{self, Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::parts::{CONTENT_TYPES, LINK_TYPES, TYPES};
use super::sheet::NAMESPACE;
use crate::formats::Source;

pub fn blank() -> io::Result<Source> {
    let package = "http://schemas.openxmlformats.org/package/2006";
    let linking = |kind, target| {
        format!(
            r#"<Relationships xmlns="{package}/relationships"><Relationship Id="rId1" Type="{LINK_TYPES}/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let plain = r#"<xf numFmtId="0" fontId="0" fillId="0" borderId="0""#;
    let parts = [
        (TYPES, [
            &format!(r#"<Types xmlns="{package}/content-types"><Default Extension="xml" ContentType="application/xml"/>"#),
            r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>"#,
            &format!(r#"<Override PartName="/xl/workbook.xml" ContentType="{CONTENT_TYPES}.sheet.main+xml"/>"#),
            &format!(r#"<Override PartName="/xl/styles.xml" ContentType="{CONTENT_TYPES}.styles+xml"/></Types>"#),
        ].concat()),
        ("_rels/.rels", linking("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", format!(r#"<workbook xmlns="{NAMESPACE}"><bookViews><workbookView/></bookViews><sheets></sheets></workbook>"#)),
        ("xl/_rels/workbook.xml.rels", linking("styles", "styles.xml")),
        ("xl/styles.xml", [
            &format!(r#"<styleSheet xmlns="{NAMESPACE}"><fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>"#),
            r#"<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>"#,
            "<borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>",
            &format!(r#"<cellStyleXfs count="1">{plain}/></cellStyleXfs><cellXfs>{plain} xfId="0"/></cellXfs>"#),
            r#"<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"#,
        ].concat()),
    ];
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, xml) in parts {
        zip.start_file(path, SimpleFileOptions::default())?;
        write!(zip, "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n{xml}")?;
    }
    Ok(Source::Memory(zip.finish()?.into_inner().into()))
}
