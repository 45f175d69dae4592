//! A script in the user's own interpreter. A wrapper from `assets/scripting` runs it, and talks to Flumen in lines.
//!
//! Tabs part the fields of a line, and a backslash escapes a tab, a line end or itself. A value is a letter for its type
//! and then its text, or nothing for NULL. The wrapper's lines start with [`MARK`], and all others count as printed.
//!
//! | Flumen says | The wrapper answers |
//! |---|---|
//! | `setup`, `parameter`, `code` | nothing |
//! | `start`, `finish`, and `rows` with a line for each | any calls, and then for the part or each row `end` or `error` |
//! | `value` or `fault` | (after its call of `evaluate`) |

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::{Cell, Contract, Failure, Host, Interpreter, Listing, Origin, Value};
use crate::diagnostic::{Diagnostic, Severity};
use crate::flow::{Done, locked};
use crate::nodes::code::child::{Child, Launch, ending, last_words};
use crate::paths::explain;
use crate::values::format::Cells;
use crate::values::{Fault, Type, code, nested, parse};

const MARK: char = '\u{1}';
const MOST_LINE_BYTES: usize = 512 << 20;

pub struct Wrapper {
    pub file_name: &'static str,
    pub text: String,
    /// It does not hold the script, and is sent its parts.
    pub takes_code: bool,
    /// Finds a mistake in the script among what an interpreter said as it gave up.
    pub diagnose: fn(&str, &Listing) -> Option<Diagnostic>,
}

pub struct Exchange {
    contract: Arc<Contract>,
    host: Arc<Mutex<Host>>,
    child: Child,
    diagnose: fn(&str, &Listing) -> Option<Diagnostic>,
    lines: VecDeque<String>,
    unfinished_line: Vec<u8>,
    _folder: tempfile::TempDir,
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r")
}

fn unescaped(field: &str) -> String {
    let parts = field.split("\\\\").map(|part| part.replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r"));
    if field.contains('\\') { parts.collect::<Vec<_>>().join("\\") } else { field.to_owned() }
}

fn push_value(cells: &Cells, row: usize, out: &mut String) {
    let start = out.len();
    out.push(match cells.kind() {
        Type::Boolean => 'b',
        Type::Integer(_) => 'i',
        Type::Decimal(_) => 'd',
        Type::Float | Type::Single => 'f',
        Type::Empty | Type::Text { .. } | Type::Guid => 't',
        Type::Binary { .. } => 'x',
        Type::Date => 'D',
        Type::Time(_) => 'T',
        Type::Datetime(_) => 'S',
        Type::DatetimeOffset(_) => 'Z',
        Type::Nested(_) => 'j',
    });
    if cells.write(row, out).is_none() {
        out.truncate(start);
    } else if out.as_bytes()[start..].iter().any(|byte| b"\\\t\n\r".contains(byte)) {
        let text = out.split_off(start);
        out.push_str(&escaped(&text));
    }
}

fn encoded(value: &Value) -> Done<String> {
    let mut field = String::new();
    push_value(&Cells::new(&value.scalar.column(value.kind)?)?, 0, &mut field);
    Ok(field)
}

/// What no type of Flumen's holds stays text, and so gets its message from the column that it is meant for.
fn decoded(field: &str) -> Value {
    let Some((letter, text)) = field.split_at_checked(1) else { return Value::default() };
    let number = || parse::number(text).and_then(Value::of_number);
    let value = match letter {
        "b" => Some(Value::new(text == "true", Type::Boolean)),
        "i" => text.parse::<i64>().ok().map(|integer| Value::new(integer, Type::INTEGER)).or_else(number),
        "d" => number(),
        "f" => text.parse::<f64>().ok().map(|float| Value::new(float, Type::Float)),
        "x" => parse::hexadecimal(text).map(|bytes| Value::new(bytes, Type::Binary { length: None })),
        "D" | "T" | "S" | "Z" => Value::of_moment(text),
        "j" => nested::parse(text).map(|json| Value::new(json, Type::JSON)),
        _ => None,
    };
    value.unwrap_or_else(|| Value::text(text))
}

fn number(field: &str) -> usize {
    field.parse().unwrap_or(0)
}

impl Exchange {
    /// The wrapper's file becomes the last argument.
    pub fn start(
        launch: Option<&Launch>,
        wrapper: &Wrapper,
        contract: &Arc<Contract>,
        host: Arc<Mutex<Host>>,
    ) -> Done<Self> {
        let mut launch =
            launch.cloned().ok_or_else(|| Diagnostic::error("The program is started once you trust this package."))?;
        let written = tempfile::tempdir()
            .and_then(|folder| std::fs::write(folder.path().join(wrapper.file_name), &wrapper.text).map(|()| folder));
        let folder = written
            .map_err(|error| Diagnostic::error(format!("Cannot write a temporary file: {}.", explain(&error))))?;
        launch.arguments.push(folder.path().join(wrapper.file_name).into());
        let mut opening = format!("setup\t{}\t{}", contract.is_passive, contract.is_preview);
        opening.extend(contract.row.names().map(|name| format!("\t{}", escaped(name))));
        for (name, value) in &contract.parameters {
            opening += &format!("\nparameter\t{}\t{}", escaped(name), encoded(value)?);
        }
        for part in contract.listing.parts.iter().filter(|_| wrapper.takes_code) {
            opening += &format!("\ncode\t{}\t{}\t{}", part.property, part.offset, escaped(&part.code));
        }
        let (contract, child, diagnose) = (contract.clone(), launch.start(None)?, wrapper.diagnose);
        let exchange = Self {
            contract,
            host,
            child,
            diagnose,
            lines: VecDeque::new(),
            unfinished_line: Vec::new(),
            _folder: folder,
        };
        exchange.say(opening);
        Ok(exchange)
    }

    fn say(&self, lines: String) {
        self.child.send((lines + "\n").into_bytes());
    }

    fn log(&self, severity: Severity, text: &str) {
        locked(&self.contract.log).add(severity, &self.child.launch.secrets.hidden(text));
    }

    /// The wrapper's next line, unless it has ended.
    fn line(&mut self) -> Done<Option<String>> {
        while self.lines.is_empty() {
            let Some(bytes) = self.child.read(false)? else { return Ok(None) };
            let end = memchr::memrchr(b'\n', &bytes).map(|at| self.unfinished_line.len() + at + 1);
            self.unfinished_line.extend(bytes);
            if self.unfinished_line.len() > MOST_LINE_BYTES {
                return Err(Diagnostic::error(format!(
                    "The script gave a row of more than {} MB.",
                    MOST_LINE_BYTES >> 20
                )));
            }
            let Some(end) = end else { continue };
            for line in String::from_utf8_lossy(&self.unfinished_line[..end]).lines() {
                let (printed, own) = line.split_once(MARK).unwrap_or((line, ""));
                if !printed.is_empty() {
                    self.log(Severity::Note, printed);
                }
                self.lines.extend((!own.is_empty()).then(|| own.to_owned()));
            }
            self.unfinished_line.drain(..end);
        }
        Ok(self.lines.pop_front())
    }

    fn gave_up(&mut self, when: &str) -> Done<Diagnostic> {
        let (status, errors) = (self.child.wait()?, self.child.errors());
        Ok((self.diagnose)(&errors, &self.contract.listing).unwrap_or_else(|| {
            let Launch { name, property, .. } = &self.child.launch;
            Diagnostic::error(format!("{name} {} {when} the script's end.{}", ending(status), last_words(&errors)))
                .at(*property)
        }))
    }

    /// Answers the script's calls until a part or a row is through.
    fn serve(&mut self) -> Done<Option<Failure>> {
        self.child.renew();
        while let Some(line) = self.line()? {
            let fields: Vec<String> = line.split('\t').map(unescaped).collect();
            match fields.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["end"] => return Ok(None),
                ["error", sort, line, message] => {
                    let code = match sort {
                        "reject" => code::RAISED,
                        "fail" => code::ABORTED,
                        other => other.parse().unwrap_or(code::FUNCTION_FAILED),
                    };
                    return Ok(Some(Failure {
                        fault: Fault::new(code, self.child.launch.secrets.hidden(message)),
                        line: number(line),
                    }));
                }
                ["emit", output, origin, line, ref cells @ ..] => {
                    let origin = match origin {
                        "current" => Origin::Current,
                        "kept" => Origin::Kept,
                        _ => Origin::Made,
                    };
                    let cells = cells.chunks_exact(3).map(|cell| Cell {
                        column: cell[0],
                        value: decoded(cell[1]),
                        line: number(cell[2]),
                    });
                    locked(&self.host).emit(output, origin, cells.collect(), number(line))?;
                }
                ["line", line, text] => locked(&self.host).write_line(text, number(line))?,
                ["set", line, name, value] => locked(&self.host).set_parameter(name, &decoded(value), number(line))?,
                ["log", text] => self.log(Severity::Note, text),
                ["warn", text] => self.log(Severity::Warning, text),
                ["evaluate", text, ref values @ ..] => {
                    let values: Vec<_> =
                        values.chunks_exact(2).map(|pair| (pair[0].to_owned(), decoded(pair[1]))).collect();
                    self.say(match locked(&self.host).evaluator.evaluate(text, &values) {
                        Ok(value) => format!("value\t{}", encoded(&value)?),
                        Err(fault) => format!("fault\t{}\t{}", fault.code, escaped(&fault.message)),
                    });
                }
                _ => {
                    return Err(Diagnostic::error(
                        "The script has written into its exchange with Flumen. Print only with the usual calls.",
                    ));
                }
            }
        }
        Err(self.gave_up("before")?)
    }
}

impl Interpreter for Exchange {
    fn part(&mut self, name: &'static str) -> Done<Option<Failure>> {
        self.say(name.to_owned());
        let failure = self.serve()?;
        if name == "finish" && failure.is_none() {
            // It may yet have files of its own to close.
            self.child.close_input();
            while self.line()?.is_some() {}
            if !self.child.wait()?.success() {
                return Err(self.gave_up("after")?);
            }
            self.log(Severity::Note, &self.child.errors());
        }
        Ok(failure)
    }

    fn batch(&mut self, cells: Arc<[Cells]>, height: usize) {
        let mut lines = format!("rows\t{height}");
        for row in 0..height {
            for (at, column) in cells.iter().enumerate() {
                lines.push(if at == 0 { '\n' } else { '\t' });
                push_value(column, row, &mut lines);
            }
            lines.extend(cells.is_empty().then_some('\n'));
        }
        self.say(lines);
    }

    fn row(&mut self, _: usize) -> Done<Option<Failure>> {
        self.serve()
    }
}
