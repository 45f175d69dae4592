//! Databases in the window.

use egui::{Key, Modifiers};

use super::*;
use crate::window::Window;

#[test]
fn a_connection_is_made_browsed_read_and_written() {
    let base = Base::new(Via::Sqlite);
    base.execute("create table stock (item text, count integer); insert into stock values ('bolt', 4)")
        .write(PACKAGE, "format = 1\n");
    let mut window = Window::open(&base, Some(PACKAGE));
    window.click("Add a connection");
    window.click("Test database");
    assert!(window.mentions("no such file yet") && !window.shows("Trust this package"));
    window.enter("File of database", "test.db");
    window.click("Test database");
    assert!(window.mentions("Connected. It has 1 table."));
    window.click("stock");
    assert!(window.mentions(" count"));
    window.click("Read stock");
    window.expect(&["Column item"]);
    window.click("Its settings and tables");
    window.enter("Name of database", "shop");
    assert_eq!(window.setting("stock", "connection"), "'shop'");
    window.click("Node stock");
    window.pick("write database");
    window.choose("Table", "backup");
    assert!(!base.has_table("backup"));
    window.key(Modifiers::NONE, Key::F5);
    assert!(window.mentions("wrote to 1 database"), "{:?}", window.labels());
    assert_eq!(base.ask("select * from backup"), "bolt,4");
}

#[test]
fn another_database_is_trusted_anew() {
    let base = Base::new(Via::Sqlite);
    base.execute("create table t (n integer)").package(&[on_db("it", "read_database", "table = 't'")]);
    let mut window = Window::at(&base, "it");
    assert!(!window.shows("Column n"));
    window.click("Trust this package");
    window.expect(&["Column n"]);
    base.write(PACKAGE, base.read(PACKAGE).replace("test.db", "other.db"));
    window.wait_until("the banner is back", |window| window.shows("Trust this package"));
}

#[test]
fn a_copy_of_the_package_goes_on_from_the_same_mark() {
    let base = Base::new(Via::Sqlite);
    let nodes = on_db("it", "read_database", "table = 't'; mark = 'n'")
        + &*on_db("load", "write_database", "input = 'it'; table = 'copy'");
    base.execute("create table t (n integer); insert into t values (1)")
        .write(PACKAGE, format!("format = 1\n[connections.db]\npath = 'test.db'\n{nodes}"));
    base.run();
    let mut window = Window::at(&base, "it");
    window.enter("Node name", "renamed");
    std::fs::create_dir(base.path("below")).unwrap();
    window.save_as(&base.path("below/other.flumen"));
    assert_mentions(&base.flumen(&["run", "below/other.flumen"]).err, &["copy: 0 inserted"]);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_missing_password_is_asked_for_and_not_stored() {
    let base = Base::new(Via::Postgres);
    base.feeding("n\n1", "write_database", "table = 't'")
        .write(PACKAGE, base.read(PACKAGE).replace("PGPASSWORD", "FLUMEN_NO_SUCH"));
    let mut window = Window::open(&base, Some(PACKAGE));
    window.click("Trust this package");
    window.key(Modifiers::NONE, Key::F5);
    window.enter("Password", &variable("PGPASSWORD"));
    assert_eq!(base.ask("select * from t"), "1");
    window.save();
    let found = std::process::Command::new("grep").args(["-r", &variable("PGPASSWORD")]).arg(base.path("")).status();
    assert_eq!(found.unwrap().code(), Some(1));
    // It is not sent to a server that it was not meant for.
    window.enter("Host of db", "127.0.0.1");
    window.expect(&["Enter the password"]);
}
