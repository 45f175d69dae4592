//! The functions: every declared example, and the edges that the examples leave out.

use chrono::{Datelike, NaiveDate};
use flumen::expression::Dialect;
use flumen::expression::functions::{EXAMPLE_ROWS, GROUPS, Sight};
use proptest::prelude::*;

use crate::expressions::{assert_values, eval};
use crate::support::*;

fn on_example_rows(text: &str, kind: &str, list: &str) -> String {
    let rows = EXAMPLE_ROWS.map(|x| x.to_string()).join("\n");
    let derive = format!("input = 'rows'; {list} = [{{ name = 'x', expression = '''{text}''' }}]");
    let folder = Folder::with(&[
        "[parameters]\np = 15\n".into(),
        table("rows", &format!("x\n{rows}")),
        node("out", kind, &derive),
    ]);
    let table = folder.preview("out").unwrap().table;
    let values = &table.cells().unwrap()[0];
    (0..table.height()).map(|row| values.describe(row)).collect::<Vec<_>>().join(", ")
}

#[test]
fn every_function_gives_its_examples_under_each_of_its_names() {
    for (group, function) in GROUPS.iter().flat_map(|group| group.functions().map(move |function| (group, function))) {
        assert!(function.examples().count() > 0 && function.help.ends_with('.'), "{}", function.name());
        for (text, result) in function.examples() {
            let used = function.names().find(|name| text.contains(&format!("{name}("))).unwrap();
            for text in
                function.names().map(|name| text.replace(&format!("{used}("), &format!("{}(", name.to_lowercase())))
            {
                let got = match group.sight {
                    Sight::OneRow => eval(Dialect::Default, &text),
                    Sight::OtherRows => on_example_rows(&text, "derived_column", "order_by = ['x']; columns"),
                    Sight::Groups => on_example_rows(&text, "aggregate", "formulas"),
                };
                assert_eq!(got, result, "{text}");
            }
        }
    }
}

#[test]
fn choices_reach_only_what_they_need() {
    assert_values(
        Dialect::Default,
        r#"
        IIF(0, 1 / 0, 2.5) => 2.5
        IIF(FALSE, 'a') + '|' => |
        IIF(FALSE, DATE(2024, 1, 1)) => NULL
        DECODE(NULL, 1, 'a', NULL, 'b') => b
        DECODE(3, 1, 'a', 2, ERROR('no')) => NULL
        CASE NULL WHEN NULL THEN 1 ELSE 2 END => 2
        CHOOSE(0, 'a') => NULL
        CHOOSE(1, 'a', ABORT('no')) => a
        INDEXOF(NULL, 1) => NULL
        INDEXOF(5, 1, 2) => 0
        IN('b', 'B', 1) => false
        IN(0, 5, 0) => true
        AND(FALSE, 1 / 0 > 1) => false
        IFERROR(CAST('abc' AS text(2)), 'x') => ab (cut)
        IFERROR(1 / 0, ERROR('second')) => error second
        ISNULL(1 / 0) => error division by zero
        ERROR(NULL) => error called ERROR
        ISNULL(1, 2) => error COALESCE
        LAG(1) => error in a Derived Column
        "#,
    );
}

#[test]
fn text_is_counted_in_characters() {
    assert_values(
        Dialect::Default,
        r#"
        CONCAT(NULL, NULL) => NULL
        CONCAT(1.50, TRUE, DATE(2024, 1, 2)) => 1.50true2024-01-02
        INSTR('a.b.c', '.', 1, 2) * 100 + INSTR('a.b.c', '.', -1, 2) * 10 + INSTR('a.b.c', '.', 0) => 422
        INSTR('é.é.é', 'é', -2) * 10 + INSTR('aaa', 'aa', 1, 2) => 32
        INSTR('abc', 'c', 9) + INSTR('abc', 'a', -9) + INSTR('abc', '') => 0
        INSTR('a', 'a', 1, 0) => error at least 1
        SUBSTR('flumen', 0, 2) + SUBSTR('flumen', 9) + SUBSTR('flumen', 2, -1) => fl
        SUBSTR('a😀b', -2, 1) => 😀
        LPAD('abc', 2) + LPAD('a', 3, '') + RPAD('é', 4, 'äö') => abaéäöä
        LEFT('abcd', LEN('abcd') / 2) => ab
        LEFT('abcd', 1.5) => error a whole number
        REPLACESTR(1, 'aXa', 'x', '-') + REPLACESTR(0, 'aÉa', 'é', 'a', '-') => aXa---
        REPLACECHR(0, 'aAb', 'a', 'xy') => xxb
        REPLACECHR(1, NULL, 'a', 'b') => NULL
        INITCAP('élan 3rd-RATE') => Élan 3rd-Rate
        CHR(55296) => error no character
        REG_MATCH('ab', 'a|ab') AND NOT REG_MATCH("a\n", 'a') => true
        REG_MATCH('aa', '(a)\1') AND REGEXP_LIKE('price 12', '(?<=price )\d+') => true
        REG_MATCH('a', 'a)(b') => error cannot be used
        REG_MATCH(REPT('a', 60), '(?=a)(a|aa)+\1b') => error too many steps
        REG_EXTRACT('x-12', '\d+') => NULL
        REG_EXTRACT('ab', '(a)(b)', 3) => error no group 3
        REG_REPLACE('ab', '(a)', '$1x$$ $') => ax$ $b
        REG_REPLACE('ab', '(?<first>a)', '${first}${first}') => aab
        REG_REPLACE('ab', 'a', '$5') => error no group 5
        SOUNDEX('Ashcraft') + SOUNDEX('Pfister') + SOUNDEX('Tymczak') + SOUNDEX("1 O'Hara") => A261P236T522O600
        REG_REPLACE('ab', '(?<=\Ka)', '') => error goes back
        REG_REPLACE('<b>x</b>', '\<.*?\>', '') + REG_REPLACE('ab', '(a)(b)', '\2\1') => xba
        REG_MATCH('a&[', '[a&&b[]+') AND REG_MATCH('a.b-c', '[\w-\.]{1,255}') AND REG_MATCH('a.', '(?x) \Qa.\E # dot') => true
        REG_MATCH('b]', '[]a-c[:digit:]]+') AND NOT REG_MATCH('a b', 'ab') => true
        SOUNDEX('123') => NULL
        METAPHONE('Thompson') + ' ' + METAPHONE('Knight') => 0MPSN NT
        MD5('é') => 66ddcd97cfdeabb2f6fb8a999b4bc76f
        SHA256('') => e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
        DEC_BASE64('AP8=') => error 'binary'
        UUID_STRING() = UUID_STRING() => false
        "#,
    );
}

#[test]
fn numbers_round_and_convert_without_surprises() {
    assert_values(
        Dialect::Default,
        r#"
        ROUND(-2.5) => -3
        ROUND(950.5, -2) + ROUND(49, -2) + ROUND(5, -99) => 1000
        ROUND(1250e0, -2) => 1300
        ROUNDUP(0.001, -3) => 1000
        ROUND(9223372036854775807, -1) => error does not fit
        TRUNC(2.999e0, 2) => 2.99
        MOD(1, 0) => error division by zero
        LOG(1, 5) => error no result
        LOG(0, 5) => error no result
        SUM(0.1e0, 0.2e0, -0.3e0) < 3e-17 => true
        SUM(9223372036854775807, 1) => 9223372036854775808
        SUM(NULL, NULL) => NULL
        TO_INTEGER('12x') => error is not a number
        TO_INTEGER('') => error is not a number
        TO_INTEGER(-2.5) * 10 + TO_INTEGER('-2.9', 1) + TO_INTEGER(TRUE) => -31
        TO_INTEGER('3000000000') => error TO_BIGINT
        TO_INTEGER('2000000000') * 2 => 4000000000
        TO_DECIMAL('0.1234567890123456789') => 0.123456789012345679 (cut)
        TO_FLOAT('x') => error not a number
        IS_NUMBER('.5') AND IS_NUMBER('2e-3') AND IS_NUMBER(12) => true
        IS_NUMBER('') OR IS_NUMBER(' ') OR IS_NUMBER('2e') => false
        TEXT(-0.004, '0.00') + TEXT(7, ' 000') + TEXT(0.5, ' #.##') + TEXT(1e21, ' #,##0') => 0.00 007 .5 1,000,000,000,000,000,000,000
        TEXT(1, '#.##0,00') => error not a number format
        TEXT(5, '0"%"') + TEXT(12.34, ' Rs.0') => 5% Rs.12
        VALUE(1.200, ',') => error no longer 1200
        TEXT(-1234.5, '#,##0.00;(#,##0.00)') => (1,234.50)
        TEXT(5, 'N0') => error not a number format
        MROUND(-2.5e0, 1) + CEILING(-2.5, -2) => -5
        TO_CHAR(NULL, '0.0') => NULL
        TO_CHAR('2024-03-05') => 2024-03-05
        "#,
    );
}

#[test]
fn dates_move_and_subtract() {
    assert_values(
        Dialect::Default,
        r#"
        DATE(2024, 3, 1) - DATE(2024, 2, 1) => 29
        DATE(2024, 3, 1) - '2024-02-28 12:00' => 1.5
        30 + DATE(2024, 1, 31) - 1 => 2024-02-29
        DATE(2024, 1, 1) + 1 / 3 => 2024-01-01 08:00:00
        DATE(9999, 12, 31) + 1 => error years 1 to 9999
        DATE(2024, 1, 1) + NULL => NULL
        DATE(2024, 1, 1) * 2 => error DATEADD
        '2024-01-05' BETWEEN DATE(2024, 1, 1) AND DATE(2024, 2, 1) => true
        DATE(2023, 2, 29) => error no valid date
        DATEADD(day, 1, '2024-02-28') => 2024-02-29 00:00:00
        DATEPART('iso_week', '2024-12-30') * 10000 + ISOYEAR('2024-12-30') => 12025
        DATEPART('y', '2024-02-01') + GET_DATE_PART('2024-02-01', 'Y') => 2056
        ADD_TO_DATE('2024-01-01', 'NS', 1500) => 2024-01-01 00:00:00.000001 (cut)
        ADD_TO_DATE('2024-02-29', 'YY', 1) => 2025-02-28
        DATE_DIFF('2024-03-16', '2024-01-01', 'MM') = 2 + 15 / 31 => true
        DATE_DIFF(TIME(10, 30, 0), TIME(9, 0, 0), 'HH') => 1.5
        DATE_DIFF(TIME(10, 30, 0), '2024-01-01', 'HH') => error has no date
        DATEDIF('2024-01-31', '2024-02-29', 'M') => 0
        DATEDIF('2020-05-20', '2024-03-05', 'YM') * 100 + DATEDIF('2020-05-20', '2024-03-05', 'MD') => 914
        SET_DATE_PART('2024-01-31', 'MM', 2) => error not a valid date
        ROUND(CAST('2024-03-05 12:00' AS datetime)) => 2024-03-06 00:00:00
        ROUND('2024-03-15 23:59', 'MONTH') => 2024-03-01 00:00:00
        YEAR(ROUND('2024-06-30', 'Y')) + YEAR(ROUND('2024-07-01', 'Y')) => 4049
        TRUNC('1969-12-31 23:59:59.5', 'MI') => 1969-12-31 23:59:00
        LAST_DAY('2024-02-05T23:00-05:00') => 2024-02-29 23:00:00-05:00
        EOMONTH('2024-03-31 10:00', -1) => 2024-02-29
        NETWORKDAYS('2024-12-31', '2024-12-23', NULL, '2024-12-28') => -7
        WORKDAY('2024-12-21', 0) => 2024-12-21
        "#,
    );
}

#[test]
fn date_formats_are_read_as_their_writers_mean_them() {
    assert_values(
        Dialect::Default,
        r#"
        TO_CHAR('2000-01-01 00:00:01.25', 'J SSSSS DDD D Q W WW Y YYY MS US NS A.M.') => 2451545 00001 001 7 1 1 01 0 000 250 250000 250000000 A.M.
        TO_CHAR('2024-03-05 14:07', 'day, month dd "at" hh24:mi') => Tuesday, March 05 at 14:07
        TO_CHAR('2024-03-05 14:07', 'HH:MI') => 02:07
        TO_CHAR('2024-03-05 14:07:09', 'yyyy-MM-dd HH:mm:ss') => 2024-03-05 14:07:09
        TO_CHAR('2024-03-05 14:07:09', 'YYYYMMDDHH24MISS') => 20240305140709
        TO_CHAR('2024-03-05 14:07', 'ddd m/d/yy h:mm AM/PM') => Tue 3/5/24 2:07 PM
        TO_CHAR('2024-03-05 14:07', 'dddd mmm') => Tuesday Mar
        TO_CHAR('2024-03-05 14:07', '%d.%m.%Y %H:%M') => 05.03.2024 14:07
        TO_CHAR('2024-12-30T10:00+05:30', 'IYYY-"W"IW TZH:TZM') => 2025-W01 +05:30
        TO_CHAR('2024-03-05 14:07:09', 'yyyy-MM-dd_HH-mm-ss') => 2024-03-05_14-07-09
        TO_CHAR('2024-03-05 14:07', 'HH"h"mm') + TO_CHAR('2024-03-05 14:07', ' HH24 MM/DD') => 14h07 14 03/05
        TO_CHAR('2024-03-05 14:07', 'Month D, YYYY') + TO_CHAR('2024-03-05 14:07', ' D.MM. HH24:MI') => March 5, 2024 5.03. 14:07
        TO_CHAR('2024-03-05 14:07:09.123456', 'ss.SSSSSS ss.00 ss.fffff hh:mm:00') => 09.123456 09.12 09.12345 14:07:00
        TO_DATE('6 Mar 2024', 'D MON YYYY') => 2024-03-06 00:00:00
        TO_DATE(DATE(2024, 3, 5), 'YYYY-DD-MM') => error the other way round
        TO_CHAR('2024-03-05 14:07', 'DD-MON-RRRR HH24:MM:SS') => 05-Mar-2024 14:07:00
        TEXT('2024-03-05 14:07', 'ddd') + TEXT('2024-03-05 14:07', ' d hh') + TEXT('2024-03-05', ' MON') => Tue 5 14 Mar
        TEXT('2024-03-05', 'mmmmm') => error repeats a letter
        DATEVALUE('15/06/85', 'dd/mm/yy') => 1985-06-15
        DATEVALUE('2024-01-01T00:30:00+02:00') => 2024-01-01
        TO_CHAR('2024-03-05', 'YYYY-XX') => error not a part of a date
        TO_CHAR(TIME(1, 2, 3), 'YYYY') => error no date
        TO_DATE('5-mar-49 2:07 pm', 'DD-MON-RR HH:MI AM') => 2049-03-05 14:07:00
        TO_DATE('5/3/50', 'D/M/YY') => 1950-03-05 00:00:00
        TO_DATE('2024', 'YYYY') => 2024-01-01 00:00:00
        TO_DATE('2451545 00061', 'J SSSSS') => 2000-01-01 00:01:01
        TO_DATE('2024 060', 'YYYY DDD') => 2024-02-29 00:00:00
        TO_DATE('2024-03-05T10:00:00.5+01:00', 'YYYY-MM-DDTHH24:MI:SS.USTZH:TZM') => 2024-03-05 09:00:00.500
        TO_DATE('2024/03/05', 'YYYY-MM-DD') => error does not have the format
        TO_DATE('2024111', 'YYYYMMDD') => error does not have the format
        TO_DATE('05.03.24', 'DD.MM.YYYY') => error does not have the format
        TO_DATE('Mon 2024-03-05', 'DY YYYY-MM-DD') => error not a valid date
        TO_DATE('05.03', 'DD.MM') => error has no year
        TO_DATE('03/04/2024 10:00:00') => 2024-03-04 10:00:00
        TO_DATE(DATE(2024, 3, 5), 'DD.MM.YYYY') => 2024-03-05 00:00:00
        DATEVALUE('03/04/2024') => error day first or month first
        DATEVALUE('Tuesday, March 5, 2024 2:07 PM') => 2024-03-05
        IS_DATE(NULL) => NULL
        "#,
    );
}

#[test]
fn a_failure_belongs_to_its_row_and_an_abort_to_the_run() {
    let package = |expression: &str| {
        let derive = format!(
            "input = 'rows'; on_error = 'redirect'; columns = [{{ name = 'y', expression = \"{expression}\" }}]"
        );
        Folder::with(&[table("rows", "x,pattern\n1,\\d\n0,(\n2,a"), node("out", "derived_column", &derive)])
    };
    let raised = package("IIF(x = 0, ERROR(CONCAT('bad ', x)), 10 / x)");
    assert_eq!(raised.rows("out.errors"), "x,pattern,ErrorCode,ErrorColumn,ErrorMessage\n0,(,4,y,bad 0");
    assert_eq!(package("REG_MATCH(TO_CHAR(x), pattern)").rows("out"), "x,pattern,y\n1,\\d,true\n2,a,false");
    let late = package("1 / x\" }, { name = 'z', expression = \"IF(x = 0, ABORT('stop'))");
    assert_mentions(&late.failure(), &["Row 2, column \"z\": stop."]);
    let failure = package("IIF(x = 2, ABORT('wrong file.'), x)").failure();
    assert!(
        failure.contains("Row 3, column \"y\": wrong file. The row has x = 2.") && !failure.contains("on_error"),
        "{failure}"
    );
}

#[test]
fn random_numbers_repeat_from_run_to_run_and_differ_from_row_to_row() {
    let derive =
        "input = 'rows'; columns = [{ name = 'x', expression = 'RAND()' }, { name = 'y', expression = 'RAND()' }]";
    let folder =
        Folder::with(&[table("rows", &format!("x{}", "\n1".repeat(500))), node("out", "derived_column", derive)]);
    let rows = folder.rows("out");
    let draws: Vec<f64> =
        rows.lines().skip(1).flat_map(|line| line.split(',')).map(|draw| draw.parse().unwrap()).collect();
    assert_eq!(draws.iter().map(|draw| draw.to_bits()).collect::<std::collections::HashSet<_>>().len(), 1000);
    assert!(draws.iter().all(|draw| (0.0..1.0).contains(draw)) && (450.0..550.0).contains(&draws.iter().sum::<f64>()));
    assert_eq!(folder.rows("out"), rows);
}

fn day(number: i32) -> NaiveDate {
    NaiveDate::from_epoch_days(number).unwrap()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn working_days_match_a_walk_through_the_calendar(start in -20..20, days in -15..15_i32, holidays in prop::collection::vec(-40..40, 0..8)) {
        let works = |number: &i32| day(*number).weekday().number_from_monday() < 6 && !holidays.contains(number);
        let listed: String = holidays.iter().map(|holiday| format!(", '{}'", day(*holiday))).collect();
        let end = (1..).map(|step| start + step * days.signum()).take(200).filter(works).take(days.unsigned_abs() as usize).last().unwrap_or(start);
        prop_assert_eq!(eval(Dialect::Default, &format!("WORKDAY('{}', {days}{listed})", day(start))), day(end).to_string());
        let count = (start.min(end)..=start.max(end)).filter(works).count() as i32 * if end < start { -1 } else { 1 };
        prop_assert_eq!(eval(Dialect::Default, &format!("NETWORKDAYS('{}', '{}'{listed})", day(start), day(end))), count.to_string());
    }

    #[test]
    fn like_matches_as_its_regular_expression(text in "[aé%]{0,6}", pattern in "[aé%_]{0,5}") {
        let regex = regex::Regex::new(&format!("^{}$", pattern.replace('_', ".").replace('%', ".*"))).unwrap();
        prop_assert_eq!(eval(Dialect::Default, &format!("'{text}' LIKE '{pattern}'")), regex.is_match(&text).to_string());
    }

    #[test]
    fn a_date_reads_back_in_the_format_that_wrote_it(
        number in -719_162..2_932_896,
        second in 0..86_400,
        format in prop::sample::select(&["YYYYMMDDHH24MISS", "DAY DD-MON-YYYY HH12:MI:SS P.M.", "J SSSSS", "m/d/yyyy h:mm:ss", "%j/%Y %I%M%S%p"][..]),
    ) {
        let moment = format!("DATEADD(second, {second}, '{}')", day(number));
        prop_assert_eq!(eval(Dialect::Default, &format!("TO_DATE(TO_CHAR({moment}, '{format}'), '{format}') = {moment}")), "true");
    }

    #[test]
    fn any_text_has_a_code_and_any_format_a_result_or_a_message(text in "[a-zA-Zéß 0-9:.,/%#-]{0,9}", format in "[YMDHISQJRW#0.,:%\" 24A-]{1,9}") {
        let calls = [
            format!("CONCAT(SOUNDEX('{text}'), METAPHONE('{text}'))"),
            format!("TO_DATE('{text}', '{format}')"),
            format!("TO_CHAR(DATE(1, 1, 1), '{format}')"),
            format!("TEXT(-0.045, '{format}')"),
            format!("VALUE('{text}')"),
            format!("DATEVALUE('{text}')"),
        ];
        prop_assert!(calls.iter().all(|call| !eval(Dialect::Default, call).contains("fault in Flumen")));
    }
}
