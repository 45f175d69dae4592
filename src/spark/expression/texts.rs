//! The functions of text.

use super::calls::Call;
use super::{Translator, Value, known_and};
use crate::spark::Translated;
use crate::spark::faults::Fault;
use crate::spark::select::{any, bare};
use crate::values::{Type, code};

/// A name, an argument for each letter (text, anything shown, or a whole number), and the SQL with `{0}` for the first.
const PLAIN: &[(&str, &str, &str)] = &[
    ("LEN", "t", "bigint(length({0}))"),
    ("UPPER", "t", "capitals({0})"),
    ("LOWER", "t", "small_letters({0})"),
    ("INITCAP", "t", "proper({0})"),
    ("TRIM", "t", "trim({0})"),
    ("TRIM", "tt", "trim(BOTH {1} FROM {0})"),
    ("LTRIM", "t", "ltrim({0})"),
    ("LTRIM", "tt", "trim(LEADING {1} FROM {0})"),
    ("RTRIM", "t", "rtrim({0})"),
    ("RTRIM", "tt", "trim(TRAILING {1} FROM {0})"),
    ("CLEAN", "t", r"trim(regexp_replace(regexp_replace({0}, '(?U)[\\p{Cc}&&\\S]', ''), '(?U)\\s+', ' '))"),
    ("LEFT", "tw", "left({0}, {1})"),
    ("RIGHT", "tw", "right({0}, {1})"),
    ("SUBSTRING", "tww", "substring({0}, {1}, {2})"),
    ("SUBSTR", "tw", "IF({1} < 0, right({0}, - {1}), substring({0}, {1}))"),
    ("SUBSTR", "tww", "left(IF({1} < 0, right({0}, - {1}), substring({0}, {1})), {2})"),
    ("LPAD", "sw", "lpad({0}, {1}, ' ')"),
    ("LPAD", "sws", "lpad({0}, {1}, {2})"),
    ("RPAD", "sw", "rpad({0}, {1}, ' ')"),
    ("RPAD", "sws", "rpad({0}, {1}, {2})"),
    ("REPLICATE", "tw", "repeat({0}, {1})"),
    ("SPACE", "w", "space({0})"),
    ("REVERSE", "t", "reverse({0})"),
    ("IS_SPACES", "t", r"({0} RLIKE '(?U)\\A\\s+\\z')"),
    ("ISBLANK", "s", r"(nvl({0}, '') RLIKE '(?U)\\A\\s*\\z')"),
    ("CODEPOINT", "t", "bigint(ascii(nullif({0}, '')))"),
    ("CONTAINS", "tt", "contains({0}, {1})"),
    ("STARTS_WITH", "tt", "startswith({0}, {1})"),
    ("ENDS_WITH", "tt", "endswith({0}, {1})"),
    ("EXACT", "tt", "({0} = {1})"),
    ("INSTR", "tt", "bigint(instr({0}, {1}) * int({1} <> ''))"),
    ("FIND", "tt", "bigint(instr({1}, {0}) * int({0} <> ''))"),
    ("FIND", "ttw", "bigint(locate({0}, {1}, IF({2} < 1, 1, {2})) * int({0} <> '') + 0 * {2})"),
    ("SEARCH", "tt", "bigint(instr(small_letters({1}), small_letters({0})) * int({0} <> ''))"),
    ("FINDSTRING", "ttw", "nth_position({0}, {1}, {2})"),
    ("REPLACE", "ttt", "replace({0}, {1}, {2})"),
    ("SPLIT_PART", "ttw", "split_part({0}, {1}, nullif({2}, 0))"),
    ("TOKEN", "ttw", "token({0}, {1}, {2})"),
    ("TOKENCOUNT", "tt", "token_count({0}, {1})"),
    ("MD5", "s", "md5({0})"),
    ("SHA256", "s", "sha2({0}, 256)"),
    ("CRC32", "s", "crc32({0})"),
];

/// These are the job's own, in SQL or in Python. Spark cannot put one inside another.
const OWN: [&str; 6] = ["token_count(", "capitals(", "small_letters(", "proper(", "nth_position(", "token("];

/// A function, the position of an argument, the least that it may be, and what a message calls it.
const LEAST: &[(&str, usize, i64, &str)] = &[
    ("LEFT", 1, 0, "the count of LEFT"),
    ("RIGHT", 1, 0, "the count of RIGHT"),
    ("SUBSTRING", 1, 1, "the start of SUBSTRING"),
    ("SUBSTRING", 2, 0, "the count of SUBSTRING"),
    ("LPAD", 1, 0, "the length to pad to"),
    ("RPAD", 1, 0, "the length to pad to"),
    ("SPACE", 0, 0, "the length to pad to"),
    ("REPLICATE", 1, 0, "the count of REPLICATE"),
    ("FINDSTRING", 2, 1, "the occurrence of FINDSTRING"),
    ("TOKEN", 2, 1, "the position of TOKEN"),
    ("SPLIT_PART", 2, 1, "the position of SPLIT_PART"),
];

/// In the SSIS dialect these count UTF-16 units, where Spark counts characters.
const COUNTING: &str = "LEN LEFT RIGHT SUBSTRING SUBSTR LPAD RPAD CODEPOINT INSTR FIND SEARCH FINDSTRING";
/// Spark counts in 32 bits. No text is so long that this would change a result.
const MOST: i64 = 1 << 30;
const MOST_BYTES: i64 = 64 << 20;

impl Translator<'_> {
    pub(super) fn concat(&mut self, values: Vec<Value>) -> Value {
        let values = Vec::from_iter(values.into_iter().map(|value| self.as_shown(value)));
        let is_known = values.iter().any(|value| value.fixed_text().is_some());
        let values = if is_known { values } else { self.all_named(values) };
        let listed = Vec::from_iter(values.iter().map(|value| bare(&value.sql))).join(", ");
        let joined = format!("concat_ws('', {listed})");
        let sql = if is_known { joined } else { format!("IF(coalesce({listed}) IS NULL, NULL, {joined})") };
        Value::made_of(&values, sql, Type::TEXT)
    }

    /// Only a number's row can say whether it is whole.
    pub(super) fn whole(&mut self, value: Value) -> Translated<Value> {
        self.conformed(value, Type::INTEGER)
    }

    fn beyond_templates(&mut self, call: &Call) -> Translated<Option<Value>> {
        let mut values = call.values.clone();
        Ok(Some(match call.name {
            "CONCAT" => self.concat(values),
            "CONCAT_WS" => {
                let listed = Vec::from_iter(values.iter().map(|value| self.shown(value)));
                call.gives(format!("concat_ws({})", listed.join(", ")))
            }
            "TEXTJOIN" => {
                let skips = self.switch_of(&values.remove(1));
                let texts = Vec::from_iter(values.iter().map(|value| format!("nvl({}, '')", self.shown(value))));
                let all = self.select.name(&format!("array({})", texts[1..].join(", ")));
                call.gives(format!("concat_ws({}, IF({skips}, array_remove({all}, ''), {all}))", texts[0]))
            }
            "REPLACESTR" | "REPLACECHR" => {
                let mut arguments = vec![self.switch_of(&values.remove(0))];
                arguments.extend(values.iter().map(|value| self.shown(value)));
                let arguments = Vec::from_iter(arguments.iter().map(|sql| self.select.name(sql))).join(", ");
                let function = if call.name == "REPLACESTR" { "replace_parts" } else { "replace_signs" };
                call.gives(self.select.name(&format!("{function}({arguments})")))
            }
            "CHR" => {
                let number = self.whole(values.remove(0)).map(|number| self.named(number))?;
                let sign = self.select.name(&format!("character_of({})", number.sql));
                let when = known_and(std::slice::from_ref(&number), format!("{sign} IS NULL"));
                let shown = [format!("string({})", number.sql)];
                let fault = Fault::new(when, code::FUNCTION_FAILED, "no character has the number {}", &shown);
                number.becomes(sign, call.kind).failing(fault)
            }
            "HEX" if let Type::Integer(width) = values[0].kind => {
                call.gives(format!("hex({} & {}L)", values[0].sql, (u64::MAX >> (64 - 8 * width.bytes)).cast_signed()))
            }
            _ => return Ok(None),
        }))
    }

    /// Of an argument that is true, false or a number.
    fn switch_of(&mut self, flag: &Value) -> String {
        if flag.kind == Type::Empty { "false".to_owned() } else { format!("boolean({})", bare(&flag.sql)) }
    }

    pub(super) fn text_function(&mut self, call: &Call) -> Translated<Option<Value>> {
        if let Some(value) = self.beyond_templates(call)? {
            return Ok(Some(value));
        }
        let is_meant = |(name, wants, _): &&(&str, &str, &str)| *name == call.name && wants.len() == call.values.len();
        let Some((name, wants, template)) = PLAIN.iter().find(is_meant) else { return Ok(None) };
        let is_own = OWN.iter().any(|own| template.contains(own));
        let is_counted = self.is_ssis() && COUNTING.split(' ').any(|own| own == *name);
        let may_fail = wants
            .bytes()
            .zip(&call.values)
            .any(|(want, value)| want == b'w' && value.fixed_whole().is_none_or(|count| count < 1));
        let mut values = Vec::new();
        for (at, (value, want)) in call.values.iter().cloned().zip(wants.bytes()).enumerate() {
            let value = if want == b'w' { self.whole(value)? } else { self.as_shown(value) };
            let is_reused = is_own || is_counted || may_fail || template.matches(&format!("{{{at}}}")).count() > 1;
            values.push(if is_reused { self.named(value) } else { value });
        }
        let mut result = Value::made_of(&values, "", call.kind);
        result.faults.extend(faults_of(name, &values));
        if is_counted {
            let texts = values.iter().filter(|value| value.kind.is_text());
            let is_beyond = any(texts.map(|value| format!(r"{} RLIKE '[^\\x00-\\uFFFF]'", value.sql)));
            let message = format!("this job cannot count characters beyond U+FFFF as {name} does in the SSIS dialect");
            result.faults.push(Fault::new(is_beyond, code::ABORTED, &message, &[]));
        }
        let most = if ["LPAD", "RPAD", "SPACE", "REPLICATE"].contains(name) { MOST_BYTES } else { MOST };
        let arguments =
            Vec::from_iter(values.iter().zip(wants.bytes()).map(|(value, want)| match (want, value.fixed_whole()) {
                (b'w', Some(count)) => count.clamp(-most, most).to_string(),
                (b'w', None) if most == MOST_BYTES => {
                    format!("try_cast(IF({0} BETWEEN 0 AND {most}, {0}, NULL) AS INT)", value.sql)
                }
                (b'w', None) => format!(
                    "int(CASE WHEN {0} > {most} THEN {most} WHEN {0} < -{most} THEN -{most} ELSE {0} END)",
                    value.sql
                ),
                _ => value.sql.clone(),
            }));
        let sql = filled(template, &arguments);
        Ok(Some(Value { sql: if is_own { self.select.name(&sql) } else { sql }, ..result }))
    }
}

fn faults_of(name: &str, values: &[Value]) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (_, at, least, what) in LEAST.iter().filter(|(own, ..)| *own == name) {
        let Value { sql, .. } = &values[*at];
        let is_wrong = if name == "SPLIT_PART" { format!("{sql} = 0") } else { format!("{sql} < {least}") };
        let message = format!("{what} is {{}}, but must be at least {least}");
        let fault =
            Fault::new(known_and(values, is_wrong), code::FUNCTION_FAILED, &message, &[format!("string({sql})")]);
        faults.extend(values[*at].fixed_whole().is_none_or(|count| count < *least).then_some(fault));
        if ["LPAD", "RPAD", "SPACE", "REPLICATE"].contains(&name)
            && values[*at].fixed_whole().is_none_or(|count| count > MOST_BYTES)
        {
            let is_long = known_and(values, format!("{sql} > {MOST_BYTES}"));
            faults.push(Fault::new(is_long, code::FUNCTION_OVERFLOW, "the text would be longer than 64 MB", &[]));
        }
    }
    faults
}

/// In one pass, since an argument may itself hold `{1}`.
fn filled(template: &str, arguments: &[String]) -> String {
    let mut pieces = template.split('{');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |sql, piece| {
        match piece.split_once('}').and_then(|(at, rest)| Some((at.parse::<usize>().ok()?, rest))) {
            Some((at, rest)) => format!("{sql}{}{rest}", arguments[at]),
            None => format!("{sql}{{{piece}"),
        }
    })
}
