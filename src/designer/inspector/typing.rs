//! Changes to code at its cursor.

use std::ops::Range;

const INDENT: &str = "    ";

pub struct Typing<'a> {
    pub text: &'a mut String,
    /// In bytes.
    pub selection: Range<usize>,
}

impl Typing<'_> {
    fn line_start(&self) -> usize {
        self.text[..self.selection.start].rfind('\n').map_or(0, |at| at + 1)
    }

    /// In place of the selection. Each further line starts with the indent of the current one.
    pub fn insert(&mut self, new: &str) {
        let line = &self.text[self.line_start()..self.selection.start];
        let new = new.replace('\n', &format!("\n{}", &line[..line.len() - line.trim_start().len()]));
        self.text.replace_range(self.selection.clone(), &new);
        self.selection = self.selection.start + new.len()..self.selection.start + new.len();
    }

    /// Below the current line, unless that is blank.
    pub fn insert_lines(&mut self, new: &str) {
        let end = self.text[self.selection.end..].find('\n').map_or(self.text.len(), |at| self.selection.end + at);
        self.selection = end..end;
        let is_blank = self.text[self.line_start()..end].trim().is_empty();
        self.insert(&format!("{}{new}", if is_blank { "" } else { "\n" }));
    }

    /// Changes each line that the selection reaches into, and selects them if it was more than a cursor.
    fn each_line(&mut self, change: impl Fn(&str) -> String) {
        let start = self.line_start();
        let from = self.selection.end - usize::from(self.text[self.selection.clone()].ends_with('\n'));
        let end = self.text[from..].find('\n').map_or(self.text.len(), |at| from + at);
        let new = self.text[start..end].split('\n').map(change).collect::<Vec<_>>().join("\n");
        self.text.replace_range(start..end, &new);
        let cursor = (self.selection.start + new.len()).saturating_sub(end - start).max(start);
        self.selection = if self.selection.is_empty() { cursor..cursor } else { start..start + new.len() };
    }

    pub fn indent(&mut self) {
        if self.selection.is_empty() { self.insert(INDENT) } else { self.each_line(|line| format!("{INDENT}{line}")) }
    }

    pub fn outdent(&mut self) {
        self.each_line(|line| {
            let spaces = line.bytes().take(INDENT.len()).take_while(|byte| *byte == b' ').count();
            line.strip_prefix('\t').unwrap_or(&line[spaces..]).to_owned()
        });
    }
}
