//! The example of a nightly load.

use std::process::{Child, Stdio};

use super::*;

on_each!(three_nights_each_run_twice, a_killed_run_changes_nothing);

fn install(base: &Base) {
    for name in crate::catalogue::example_files().iter().filter(|name| name.contains("nights/")) {
        base.write(name, std::fs::read(project().join("examples").join(name)).unwrap());
    }
    let example = std::fs::read_to_string(project().join("examples/warehouse.flumen")).unwrap();
    base.write(PACKAGE, example.replace("path = \"out/warehouse.db\"", &base.connection()));
}

#[track_caller]
fn load(base: &Base, night: usize) {
    let outcome = base.flumen(&["run", PACKAGE, "--set", &format!("night=2025-03-0{night}")]);
    assert_eq!(outcome.code, 0, "{}", outcome.err);
}

fn state(base: &Base) -> [String; 3] {
    [
        base.ask("select customer_key, customer, phone, city, valid_from, valid_to, cast(is_inferred as integer) from dim_customer order by 1"),
        base.ask("select \"order\", customer_key, cast(round(amount * 100) as integer) from fact_order order by 1"),
        base.read("out/revenue-by-city.csv").replace('\n', " "),
    ]
}

const NIGHTS: [[&str; 3]; 3] = [
    [
        "1,C01,555 0101,Lisbon,2025-03-01,NULL,0 | 2,C02,555 0102,Porto,2025-03-01,NULL,0 | 3,C03,555 0103,Faro,2025-03-01,NULL,0",
        "1001,1,12050 | 1002,3,1800",
        "city,revenue Faro,18.00 Lisbon,120.50 ",
    ],
    [
        "1,C01,555 0101,Lisbon,2025-03-01,2025-03-02,0 | 2,C02,555 0199,Porto,2025-03-01,NULL,0 | 3,C03,555 0103,Faro,2025-03-01,NULL,0 | \
         4,C01,555 0101,Braga,2025-03-02,NULL,0 | 5,C04,NULL,NULL,2025-03-02,NULL,1",
        "1001,1,12050 | 1002,3,1800 | 1003,4,7525 | 1004,5,4000 | 1005,5,990",
        "city,revenue Braga,75.25 Faro,18.00 Lisbon,120.50 unknown,49.90 ",
    ],
    [
        "1,C01,555 0101,Lisbon,2025-03-01,2025-03-02,0 | 2,C02,555 0199,Porto,2025-03-01,NULL,0 | 3,C03,555 0103,Faro,2025-03-01,2025-03-03,0 | \
         4,C01,555 0101,Braga,2025-03-02,NULL,0 | 5,C04,555 0104,Coimbra,2025-03-02,NULL,0",
        "1001,1,12050 | 1002,3,1800 | 1003,4,7525 | 1004,5,4000 | 1005,5,1990 | 1006,2,31000",
        "city,revenue Braga,75.25 Coimbra,59.90 Faro,18.00 Lisbon,120.50 Porto,310.00 ",
    ],
];

fn three_nights_each_run_twice(base: &Base) {
    install(base);
    for night in [1, 1, 2, 2, 3, 3] {
        load(base, night);
        assert_eq!(state(base), NIGHTS[night - 1], "night {night}");
    }
    // An old night must not rewrite what came after it.
    assert_eq!(base.flumen(&["run", PACKAGE]).code, 1);
    assert_eq!(state(base), NIGHTS[2]);
}

/// The second night, held up when it has written everything and committed nothing.
fn stuck_in_the_second_night(base: &Base) -> Child {
    install(base);
    load(base, 1);
    let endless = "with recursive s(n) as (select 1 union all select n + 1 from s) select count(*) from s";
    let statement = if base.is_sqlite() { endless } else { "select pg_sleep(600)::text" };
    let stall = node(
        "stall",
        "execute_sql",
        &format!("connection = 'warehouse'; statement = '{statement}'; after = ['report']"),
    );
    base.write("stuck.flumen", base.read(PACKAGE) + &*stall);
    let run =
        base.command(&["run", "stuck.flumen", "--set", "night=2025-03-02"]).stderr(Stdio::piped()).spawn().unwrap();
    let is_drafted = || std::fs::read_dir(base.path("out")).unwrap().count() > 1;
    let is_asleep = || {
        base.ask("select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()")
            == "1"
    };
    eventually(|| is_drafted() && (base.is_sqlite() || is_asleep()));
    run
}

fn assert_unharmed(base: &Base) {
    assert_eq!(state(base), NIGHTS[0]);
    load(base, 2);
    assert_eq!(state(base), NIGHTS[1]);
}

fn a_killed_run_changes_nothing(base: &Base) {
    let mut run = stuck_in_the_second_night(base);
    run.kill().and_then(|()| run.wait()).unwrap();
    assert_unharmed(base);
}

#[cfg(unix)]
#[test]
fn a_stopped_run_leaves_no_journal() {
    let base = &Base::new(Via::Sqlite);
    let run = stuck_in_the_second_night(base);
    std::process::Command::new("kill").arg(run.id().to_string()).status().unwrap();
    assert_mentions(
        &String::from_utf8(run.wait_with_output().unwrap().stderr).unwrap(),
        &["The run was stopped. No file or database was changed."],
    );
    assert!(!base.path("test.db-journal").exists());
    assert_unharmed(base);
}

mod server_crash {
    use super::*;

    on_servers!(changes_nothing);

    fn changes_nothing(base: &Base) {
        let run = stuck_in_the_second_night(base);
        assert!(
            std::process::Command::new("bash").arg(variable("FLUMEN_SERVER") + "/crash").status().unwrap().success()
        );
        let outcome = run.wait_with_output().unwrap();
        assert_eq!(outcome.status.code(), Some(1));
        assert_mentions(
            &String::from_utf8(outcome.stderr).unwrap(),
            &["\"warehouse\" broke off", "No file or database was changed."],
        );
        assert_unharmed(base);
    }
}
