//! Finding the table in a text file, however it was saved.

use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

fn text(content: &str) -> Folder {
    source_of("in.csv", "", content)
}

const CLEAN: &str = "day,shop,amount\n2024-01-31,Köln Süd,1234.50\n2024-02-01,Wien,-0.40\n2024-03-15,Bern,99.90";
const DATES: &[[&str; 3]] = &[
    ["2024-01-31", "2024-02-01", "2024-03-15"],
    ["31.01.2024", "01.02.2024", "15.03.2024"],
    ["1/31/2024", "2/1/2024", "3/15/2024"],
    ["31-Jan-2024", "01-Feb-2024", "15-Mar-2024"],
    ["Jan 31, 2024", "Feb 1, 2024", "Mar 15, 2024"],
];
/// With their sum.
const AMOUNTS: &[[&str; 4]] = &[
    ["1234.50", "-0.40", "99.90", "1334.00"],
    ["1,234.50", "(0.40)", "99.90", "1,334.00"],
    ["1.234,50", "-0,40", "99,90", "1.334,00"],
    ["1 234,50", "0,40-", "99,90", "1 334,00"],
];
const TITLES: &[&[&str]] =
    &[&[], &["Sales"], &["Sales, first quarter", ""], &["", "Sales report", "Printed: 2024-04-02"]];
const FOOTERS: &[&[&str]] =
    &[&[], &["Total"], &["", "Source: the tills, 2024"], &["Total", "", "* without tax"], &["3 rows"]];

/// The clean table with these words for its dates and amounts, and these lines around it.
fn saved(
    line: impl Fn(&[&str]) -> String,
    (dates, amounts): ([&str; 3], [&str; 4]),
    [title, footer]: [&[&str]; 2],
    has_gap: bool,
) -> String {
    let mut file: String = title.iter().map(|text| line(&[text])).collect();
    file += &line(&["day", "shop", "amount"]);
    for (at, shop) in ["Köln Süd", "Wien", "Bern"].into_iter().enumerate() {
        file += &line(&[dates[at], shop, amounts[at]]);
        file.extend((has_gap && at == 0).then(|| line(&[""])));
    }
    file.extend(
        footer.iter().map(|text| if *text == "Total" { line(&["Total", "", amounts[3]]) } else { line(&[text]) }),
    );
    file
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_ordinary_way_of_saving_a_table_gives_the_same_rows(
        delimiter in select(&[",", ";", "\t", "|", "~", "||"][..]),
        line_end in select(&["\n", "\r\n", "\r"][..]),
        values in (select(DATES), select(AMOUNTS)),
        around in [select(TITLES), select(FOOTERS)],
        [is_padded, quotes_all, has_mark, has_gap, has_sep_line, is_packed] in any::<[bool; 6]>(),
    ) {
        let line = |cells: &[&str]| {
            let is_quoted = |cell: &str| !cell.is_empty() && (quotes_all || cell.contains(delimiter));
            let spelt = |cell: &&str| if is_quoted(cell) { format!("\"{cell}\"") } else { cell.to_string() };
            let mut cells: Vec<_> = cells.iter().map(spelt).collect();
            cells.resize(if is_padded { 3 } else { cells.len() }, String::new());
            cells.join(delimiter) + line_end
        };
        let mut file = if has_mark { "\u{feff}" } else { "" }.to_owned();
        file.extend((has_sep_line && delimiter.len() == 1).then(|| format!("sep={delimiter}{line_end}")));
        file += &saved(line, values, around, has_gap);
        let folder = if is_packed { source_of("in.csv.gz", "", gzipped(file.as_bytes())) } else { text(&file) };
        prop_assert_eq!(folder.preview("in").map(|rows| csv(&rows.table)), Ok(CLEAN.to_owned()), "{:?}", file);
        let said = folder.said("in");
        prop_assert!(!said.contains("warning"), "{said}");
        let is_reported = ["above the table", "below the table"].map(|place| said.contains(place));
        prop_assert_eq!(is_reported, around.map(|lines| !lines.is_empty()));
    }
}

#[test]
fn the_table_is_found_among_other_lines() {
    for (content, rows) in [
        (
            "Bank\nAccount;DE12\nFrom;13.01.2024\n\nday;text;sum\n13.01.2024;Rent;-5,5\n14.01.2024;Pay;7\n\nClosing balance;;39,10\n",
            "day,text,sum\n2024-01-13,Rent,-5.5\n2024-01-14,Pay,7",
        ),
        ("Printed:,2024-01-01\n\nname,n\nAna,1\n", "name,n\nAna,1"),
        ("Staff\nname,city\nAna,Graz\n", "name,city\nAna,Graz"),
        ("Our staff,\nname,city\nAna,Graz\n", "name,city\nAna,Graz"),
        ("# one, two\n# three\nx,y,z\n1,2,3\n", "x,y,z\n1,2,3"),
        ("HDR,20240101\nid,name,n\n1,a,5\n2,b,6\nTRAILER,2\n", "id,name,n\n1,a,5\n2,b,6"),
        ("kind|id|n\nD|7|5\nD|8|6\nT|000002\n", "kind,id,n\nD,7,5\nD,8,6"),
        ("id,n\n--,---\n1,2\n\n(1 row affected)\n", "id,n\n1,2"),
        ("item,n,price\nnut,2,1.5\nbolt,4,2.5\nTotal all items,6,2.0\n", "item,n,price\nnut,2,1.5\nbolt,4,2.5"),
        ("a,b,\n1,2,\na,b,\n5,6,\n\u{1a}", "a,b\n1,2\n5,6"),
        (",Q1,,Q2,\nRegion,Jan,Feb,Jan,Feb\nN,1,2,3,4\n", "Region,Q1 Jan,Q1 Feb,Q2 Jan,Q2 Feb\nN,1,2,3,4"),
        (
            "Sales\nRegion,2023,,2024,\n,Jan,Feb,Jan,Feb\nN,1,2,3,4\n",
            "Region,2023 Jan,2023 Feb,2024 Jan,2024 Feb\nN,1,2,3,4",
        ),
        ("id,weight,height\n,(kg),(cm)\n1,70,180\n", "id,weight (kg),height (cm)\n1,70,180"),
        ("1,Ana,2024-01-31\n2,Bo,2024-02-01\n", "column_1,column_2,column_3\n1,Ana,2024-01-31\n2,Bo,2024-02-01"),
        ("id,say\n1,\"a \\\"b\\\" c\"\n2,C:\\temp\n", "id,say\n1,\"a \"\"b\"\" c\"\n2,C:\\temp"),
        ("id,name\n1,'a,b'\n2,'c'\n", "id,name\n1,\"a,b\"\n2,c"),
        ("a, b\n1, \"x, y\"\n2, z\n", "a,b\n1,\"x, y\"\n2,z"),
        ("amount\n1,5\n2,75\n", "amount\n1.5\n2.75"),
        ("Name;Price, EUR\nx;1,5\ny;2,5\n", "Name,\"Price, EUR\"\nx,1.5\ny,2.5"),
        (
            "Stock list of March\nID   NAME        AMOUNT\n1    Ann Lee      10.50\n22   Bo        1,200.00\n3    Cy            3.00\n",
            "ID,NAME,AMOUNT\n1,Ann Lee,10.50\n22,Bo,1200.00\n3,Cy,3.00",
        ),
        (
            "ID   NAME        AMOUNT\n1    Ann Lee     173.50\n2    Bo Ray    1,041.00\n3    Cy Fox    1,214.50\n4    Di Orr    2,388.00\n",
            "ID,NAME,AMOUNT\n1,Ann Lee,173.50\n2,Bo Ray,1041.00\n3,Cy Fox,1214.50\n4,Di Orr,2388.00",
        ),
        (
            "Account,12345678\nCurrency,EUR\n\nday,net\n2024-01-01,5\n2024-01-02,6\n",
            "day,net\n2024-01-01,5\n2024-01-02,6",
        ),
        ("id, amount\n3,4\n5,6\n", "id, amount\n3,4\n5,6"),
        ("shop,n\nA,120\nB,341\nTotal Europe,461\n", "shop,n\nA,120\nB,341"),
        ("id name\n-- -------\n1  Ann Lee\n", "id,name\n1,Ann Lee"),
    ] {
        assert_eq!(text(content).rows("in"), rows, "{content}");
        assert!(!text(content).said("in").contains("warning"), "{content}: {}", text(content).said("in"));
    }
}

#[test]
fn a_plain_table_is_left_as_it_is() {
    for content in [
        "region,2022,2023\nNorth,1,2",
        "id,tags\n1,a;b\n2,c;d\n3,e;f",
        "name,city,zip\nAna,Graz,8010\nBo,,\nAcme Holding Ltd,,",
        "firm,n\nShell,2\nTotal Energies,2",
        "letter,n\nR,7\nS,9\nT,2",
        "name,n\nRow 1,5\nRow 2,7\nRow 3,2",
        "vehicle,n\nCar,7\nVan,9\nTrailer,2",
        "item,note\nWheat,dry\nExported goods,",
        "item,note\nnut,\"see the\ntotal\"",
        "id,n\nx,unknown\n1,2\n3,4\nword,5",
        "path,n\nC:\\a,1\nO'Neil,2",
    ] {
        let folder = text(&format!("{content}\n"));
        assert_eq!(folder.rows("in"), content);
        assert!(!folder.said("in").contains("Set aside"), "{content}");
    }
    assert_eq!(text(",value\n0,x\n1,y\n").rows("in"), "column_1,value\n0,x\n1,y");
}

#[test]
fn a_doubtful_row_stays_with_a_warning_that_names_it_and_the_setting() {
    for (content, words) in [
        ("item,n\nnut,2\nTotal:,3", ["Line 3", "totals", "skip_footer"]),
        ("item,n\nnut,2\nSubtotal,2\nbolt,1", ["Line 3", "totals", "filter"]),
        ("item,n,m\nnut,1,2\nbolt,3,4\n,4,6", ["Line 4", "totals", "skip_footer"]),
        ("id,name,n\n1,a,5\n2,b,6\nTRAILER,9,", ["Line 4", "has 2 rows", "skip_footer"]),
        ("name,n,m\nAna,1,2\nsee above,,", ["Line 3", "a note", "skip_footer"]),
        ("Ana,30\nBo,41", ["Line 1", "looks like data", "set header"]),
        ("id,weight\nno,kg\n1,70\n2,60\n3,50", ["Line 2", "part of the header", "header_rows"]),
        ("item,n\n,$\nnut,7\nbolt,6\npin,5", ["Line 2", "part of the header", "header_rows"]),
        ("id,n\n1,7\n2,6\n3,5\n***,", ["Line 5", "a note", "skip_footer"]),
        ("item,n,price\nBread,1,2.50\nMilk,1,1.10\nTotal Greek Yoghurt,2,3.99", ["Line 4", "totals", "skip_footer"]),
        ("name,late\nAl,0\nBo,0\nTotal Care Ltd,0", ["Line 4", "totals", "skip_footer"]),
        ("1001,Alice,pending\n1002,Bob,12.50\n1003,Cy,13.00", ["Line 1", "looks like data", "set header"]),
        ("All our staff\n\nname\nAna", ["Line 1", "may be a title", "skip_lines"]),
    ] {
        let folder = text(&format!("{content}\n"));
        assert_eq!(folder.rows("in"), content);
        assert_mentions(&folder.problems(), &words);
    }
}

#[test]
fn what_can_be_read_in_two_ways_is_named() {
    for (content, words) in [
        ("id,name\n1,a\n2,b\n\nsku,price,n\nx,1.5,2\ny,2.5,3\n", ["Line 1", "another table"]),
        ("id,n\n1,2\n\u{c}Page 2\nid,n\n3,4\n", ["Line 3", "new page"]),
        ("Alice,,London\nBob,12,Paris\nCy,13,Rome\n", ["looks like data", "set header"]),
        ("k,v\na,1.234\nc,12.750\nb,\"2,5\"\n", ["\"1.234\"", "decimal_mark"]),
        ("k;v\na;1,234\nb;2.5\n", ["\"1,234\"", "decimal_mark"]),
        ("day,n\n13.01.2024,1\n01/02/2024,2\n", ["\"01/02/2024\"", "date_order"]),
        ("day,n\n13/01/2024,1\n01/13/2024,2\n", ["\"day\" stays text", "pin it"]),
    ] {
        assert_mentions(&text(content).said("in"), &words);
    }
}

#[test]
fn a_cut_off_file_is_no_file_with_a_footer() {
    for end in ["3", "2024-03-1", "\"Acme Holding Ltd. of Le", "Acme Holding"] {
        assert_mentions(&text(&format!("a,b\nx y,1\nz,2\n{end}")).failure(), &["line 4"]);
    }
}

#[test]
fn a_later_row_that_does_not_fit_guessed_widths_is_not_cut() {
    let rows =
        format!("id   name   n\n{}3    Alexandra 5\n{}", "1    Ana    4\n".repeat(300), "2    Bo     6\n".repeat(5));
    assert_mentions(&text(&rows).failure(), &["line 302", "inside a word", "widths"]);
}

#[test]
fn packed_files_are_read_and_written() {
    let archive =
        zipped(&[("b.csv", b"n\n2\n"), ("a.csv", b"n\n1\n"), ("readme.pdf", b"%PDF-"), ("__MACOSX/._a.csv", b"\0")]);
    let folder = source_of("in.zip", "file_name_column = 'file'", &archive);
    assert_eq!(folder.rows("in"), "n,file\n1,in.zip/a.csv\n2,in.zip/b.csv");
    assert_mentions(&folder.said("in"), &["Passed over 1 file of another format: readme.pdf"]);
    assert_mentions(&source_of("in.zip", "", &archive[..60]).problems(), &["in.zip", "damaged or cut off"]);
    assert_mentions(&source_of("in.csv.gz", "", &gzipped(CLEAN.as_bytes())[..40]).problems(), &["damaged or cut off"]);
    let folder = Folder::with(&[table("rows", "n\n1"), node("out", "write_csv", "input = 'rows'; path = 'o.zip'")]);
    folder.run();
    assert_eq!(unzipped(&std::fs::read(folder.path("o.zip")).unwrap())["o.csv"], b"n\n1\n");
}

#[test]
fn a_pinned_type_reads_peoples_spellings() {
    let folder = source_of(
        "in.csv",
        "types = { n = 'decimal(8,2)', day = 'date' }",
        "n;day\n1.000;20240131\n2,5;1 Feb 2024\n3 €;2024-02-02\n",
    );
    assert_eq!(folder.rows("in"), "n,day\n1000.00,2024-01-31\n2.50,2024-02-01\n3.00,2024-02-02");
    assert_mentions(
        &source_of("in.csv", "types.n = 'integer'", "n\n\"1,234\"\n").failure(),
        &["line 2", "decimal_mark"],
    );
    let stray = source_of("in.csv", "types.n = 'decimal(8,3)'", "k,n\na,1.234\nb,\"2,5\"\n");
    assert_mentions(&stray.failure(), &["line 3", "2,5"]);
}

#[test]
fn a_conversion_that_names_the_decimal_comma_still_works_on_what_the_source_has_read() {
    let convert = node(
        "it",
        "data_conversion",
        "input = 'in'; decimal_mark = ','; columns = [{ column = 'n', type = 'decimal(8,3)' }]",
    );
    let folder = Folder::with(&[node("in", "read_csv", "path = 'in.csv'"), convert]).file("in.csv", "k;n\na;0,125\n");
    assert_eq!(folder.rows("it"), "k,n\na,0.125");
}
