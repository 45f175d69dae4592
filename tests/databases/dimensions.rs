//! Write Dimension.

use super::*;

on_each!(
    a_key_that_arrives_twice_is_a_row_error,
    a_dimension_of_its_own_shape_is_kept_by_a_flag,
    members_that_vanish_are_closed_and_can_return,
    time_does_not_run_backwards,
    equal_values_are_no_change_whatever_their_types,
    a_rejected_version_leaves_the_old_one_current,
    a_member_never_gets_two_versions_for_one_day,
);

const ALL: &str = "select sk, id, city, since, until from dim order by sk";

fn night<'a>(base: &'a Base, day: u32, rows: &str, settings: &str) -> &'a Base {
    let usual = "table = 'dim'; key = ['id']; historical = ['city']; surrogate_key = 'sk'; valid_from = 'since'; valid_to = 'until'";
    base.feeding(rows, "write_dimension", &format!("{usual}; as_of = '(DT_DBDATE)\"2025-03-0{day}\"'; {settings}"))
}

fn a_key_that_arrives_twice_is_a_row_error(base: &Base) {
    let rows = "id,city\nA,Oslo\nB,Lima\nC,Kyiv\nD,Rome\nA,Bern\n,Riga";
    assert_mentions(&night(base, 1, rows, "").failure(), &["Row 5", "the same business key", "id = \"A\""]);
    let [errors] = night(base, 1, rows, "on_error = 'redirect'").run_for(["it.errors"]);
    assert_mentions(&errors, &["A,Bern,10,", ",Riga,7,id,the business key is NULL"]);
    assert_eq!(base.ask("select city from dim order by sk"), "Oslo | Lima | Kyiv | Rome");
}

fn a_dimension_of_its_own_shape_is_kept_by_a_flag(base: &Base) {
    base.execute(
        "create table dim (id text, phone text, city text, born integer, batch integer, until date, state text); \
         insert into dim values ('A', 'p0', 'Bern', 1, 0, '2020-01-01', 'N'), ('A', 'p1', 'Oslo', 1, 0, '9999-12-31', 'Y'), ('B', 'p2', 'Lima', 2, 0, '9999-12-31', 'Y')",
    );
    let settings = "table = 'dim'; key = ['id']; changing = ['phone']; historical = ['city']; fixed = ['born']; valid_to = 'until'; open_end = 9999-12-31; \
                    current_flag = 'state'; current_value = 'Y'; expired_value = 'N'; update_history = true; on_error = 'redirect'";
    let [errors] = base
        .feeding("id,phone,city,born,batch\nA,p9,Rome,1,7\nB,p2,Lima,3,7", "write_dimension", settings)
        .run_for(["it.errors"]);
    assert_mentions(&errors, &["fixed attribute \"\"born\"\" has changed"]);
    let today = chrono::Local::now().date_naive();
    let stored = base.ask("select phone, city, batch, until, state from dim order by id, until");
    assert_eq!(
        stored,
        format!("p9,Bern,0,2020-01-01,N | p9,Oslo,0,{today},N | p9,Rome,7,9999-12-31,Y | p2,Lima,0,9999-12-31,Y")
    );
}

fn members_that_vanish_are_closed_and_can_return(base: &Base) {
    night(base, 1, "id,city\nA,Oslo\nB,Lima", "close_missing = true").run();
    assert_mentions(&night(base, 2, "id,city", "close_missing = true").failure(), &["would close all 2 members"]);
    assert_mentions(&night(base, 2, "id,city\nA,Oslo", "close_missing = true").told(), &["1 unchanged, 1 closed"]);
    night(base, 3, "id,city\nA,Oslo\nB,Lima", "close_missing = true").run();
    assert_eq!(base.ask(ALL), "1,A,Oslo,2025-03-01,NULL | 2,B,Lima,2025-03-01,2025-03-02 | 3,B,Lima,2025-03-03,NULL");
}

fn time_does_not_run_backwards(base: &Base) {
    night(base, 2, "id,city\nA,Oslo", "").run();
    assert_mentions(
        &night(base, 1, "id,city\nA,Rome", "").failure(),
        &["older than the current version, which began 2025-03-02"],
    );
    night(base, 2, "id,city\nA,Bern", "").run();
    assert_eq!(base.ask(ALL), "1,A,Bern,2025-03-02,NULL");
}

fn equal_values_are_no_change_whatever_their_types(base: &Base) {
    base.execute("create table dim (id char(5), a numeric, b numeric(9,3), c real, d timestamptz, e uuid, f text, g integer, until timestamp)");
    let rows = "id,a,b,c,d,e,f,g\nA,1.50,2,0.1,2025-03-01 10:00:00+02:00,6F9619FF-8B86-D011-B42D-00C04FC964FF,7,true\nB,2.25,,,,,,";
    base.feeding(
        rows,
        "write_dimension",
        "table = 'dim'; key = ['id']; historical = ['a', 'b', 'c', 'd', 'e', 'f', 'g']; valid_to = 'until'",
    )
    .run();
    assert_mentions(&base.told(), &["0 new, 0 changing, 0 historical, 0 inferred, 2 unchanged"]);
}

fn a_rejected_version_leaves_the_old_one_current(base: &Base) {
    let key = if base.is_sqlite() { "integer" } else { "serial" };
    base.execute(&format!(
        "create table dim (sk {key} primary key, id text, city text check (city <> 'X'), since date, until date)"
    ));
    night(base, 1, "id,city\nA,Oslo\nB,Lima", "").run();
    night(base, 2, "id,city\nA,X\nB,Rome", "on_error = 'redirect'; close_missing = true").run();
    base.execute("insert into dim (id) values ('by hand')");
    assert_eq!(
        base.ask(ALL),
        "1,A,Oslo,2025-03-01,NULL | 2,B,Lima,2025-03-01,2025-03-02 | 4,B,Rome,2025-03-02,NULL | 5,by hand,NULL,NULL,NULL"
    );
}

fn a_member_never_gets_two_versions_for_one_day(base: &Base) {
    night(base, 1, "id,city\nA,Oslo\nB,Lima", "").run();
    night(base, 5, "id,city\nA,Oslo", "close_missing = true").run();
    assert_mentions(&night(base, 3, "id,city\nB,Lima", "").failure(), &["last version lasts until 2025-03-05"]);
    assert_mentions(
        &night(base, 6, "id,city\n,Lima", "close_missing = true; on_error = 'ignore'").failure(),
        &["would close all"],
    );
    base.execute("alter table dim add column flag text; alter table dim add column guess boolean");
    assert_eq!(night(base, 6, "id\nB", "infer = true; inferred_flag = 'guess'").run_for(["it"]), ["id,sk | B,2"]);
    base.execute("update dim set until = '9999-12-31', flag = 'Y' where id = 'A'");
    assert_mentions(&night(base, 6, "id,city\nA,Oslo", "").failure(), &["set open_end"]);
    assert_mentions(
        &night(base, 6, "id,city\nA,Oslo", "current_flag = 'flag'").failure(),
        &["The flag \"flag\" holds \"Y\""],
    );
}
