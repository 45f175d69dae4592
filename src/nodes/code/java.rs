use std::ffi::OsString;
use std::path::Path;

use super::child::Launch;
use super::program::{Starting, find, is_out_of_reach};
use super::scripting::exchange::{Exchange, Wrapper};
use super::scripting::{Listing, NOT_NEEDED, Parts, Scripted};
use crate::nodes::prelude::*;
use crate::nodes::support::code_text::Language;
use crate::paths;

/// Runs Java code on the rows, in your own JDK. Members keep their values from row to row. A preview runs it too.
#[derive(Deserialize, JsonSchema)]
struct Java {
    /// The fields, methods and classes that all parts share.
    #[schemars(extend("editor" = "code", "vendor" = ["Helper Code"]))]
    members: Option<Lines>,
    #[serde(flatten)]
    parts: Parts,
    /// Import statements. All of `java.math`, `java.time` and `java.util` is imported already.
    #[schemars(extend("section" = "Libraries", "editor" = "code", "vendor" = ["Import Packages"]))]
    imports: Option<Lines>,
    /// Jar files and folders of classes, relative to the package. `lib/*` is every jar in that folder.
    #[serde(default)]
    #[schemars(extend("section" = "Libraries", "vendor" = ["Classpath"]))]
    class_path: Vec<String>,
    /// The `java` of a JDK 17 or later: its name, or its path from the package.
    #[schemars(extend("section" = "How it is started", "placeholder" = "That of JAVA_HOME, or the one that is installed"))]
    interpreter: Option<String>,
    #[serde(flatten)]
    starting: Starting,
}

inventory::submit!(Declaration {
    name: "java",
    title: "Java",
    group: Group::Code,
    icon: "COFFEE",
    aliases: &["Java"],
    search_words: "code script custom program jdk jvm jar",
    inputs: &[Input::new("input", "The rows to work on. A script that is a source needs none.")],
    settings: Settings::of::<Java>(),
    not_needed: NOT_NEEDED,
    examples: &[Example {
        about: "A member keeps the latest day so far.",
        given: &["day\n2024-02-27\n2024-03-01"],
        settings: "members = \"LocalDate last;\"\nrow = '''\nLocalDate day = row.getDate(\"day\");\n\
                   if (last != null) row.set(\"gap\", day.toEpochDay() - last.toEpochDay());\nlast = day;\n'''\n\
                   columns = [{ name = \"gap\", type = \"integer\" }]",
        gives: &[(MAIN, "day,gap\n2024-02-27,\n2024-03-01,3")],
    }],
});

const FILE_NAME: &str = "Script.java";

/// The compiler's first complaint. It names the line, shows it, marks the place, and may add details.
fn compile_error(errors: &str, listing: &Listing) -> Option<Diagnostic> {
    let mut lines = errors.lines();
    let (line, reason) = lines.find_map(|line| line.split_once(&format!("{FILE_NAME}:"))?.1.split_once(": error: "))?;
    let details = lines.skip(2).take_while(|line| line.starts_with(' ')).filter(|line| !line.contains("location:"));
    let words: Vec<&str> = details.take(3).flat_map(str::split_whitespace).collect();
    let details = if words.is_empty() { String::new() } else { format!("; {}", words.join(" ")) };
    Some(listing.error(line.parse().ok()?, &format!("Java cannot compile this: {reason}{details}")))
}

/// The launcher reads its file in the system's encoding.
fn in_ascii(source: &str) -> String {
    let escape = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| format!("\\u{unit:04x}"), |byte| char::from(byte).into())
    };
    source.encode_utf16().map(escape).collect()
}

impl Java {
    fn own_parts(&self) -> [(&'static str, &str); 2] {
        [("imports", &self.imports), ("members", &self.members)]
            .map(|(name, code)| (name, code.as_deref().unwrap_or_default()))
    }

    /// The wrapper, with each part in place of the comment that names it.
    fn listing(&self) -> Listing {
        let (mut listing, parts) = (Listing::default(), [&self.own_parts()[..], &self.parts.each()].concat());
        for line in include_str!("../../../assets/scripting/Script.java").split_inclusive('\n') {
            match parts.iter().find(|(name, _)| line.trim().strip_prefix("// PART ") == Some(name)) {
                Some((name, code)) => listing.add(name, code),
                None => listing.add_lines(line),
            }
        }
        listing
    }

    fn class_path(&self, context: &mut Context) -> Result<OsString, Diagnostic> {
        let folder = context.around.folder.join(".");
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        for (at, entry) in self.class_path.iter().enumerate() {
            if !is_out_of_reach(context, entry) && !folder.join(entry.trim_end_matches('*')).exists() {
                context.lack(
                    &format!("class_path[{at}]"),
                    format!("There is no {entry} here. Put it there, or correct its path."),
                );
            }
        }
        std::env::join_paths(self.class_path.iter().map(|entry| folder.join(entry)))
            .map_err(|_| Diagnostic::error("Give each jar or folder an entry of its own.").at("class_path"))
    }

    fn launch(&self, context: &mut Context) -> Result<Option<Launch>, Diagnostic> {
        let of_home =
            std::env::var("JAVA_HOME").ok().map(|home| Path::new(&home).join("bin/java").display().to_string());
        let usual = of_home.as_deref().into_iter().chain(["java"]).collect();
        let programs = self.interpreter.as_deref().map_or(usual, |own| vec![own]);
        let advice = "Install a JDK 17 or later, or set JAVA_HOME or interpreter to one.";
        let lack = format!("There is no \"{}\" here. {advice}", self.interpreter.as_deref().unwrap_or("java"));
        let class_path = self.class_path(context)?;
        let Some(mut launch) = self.starting.launch(context, &programs, "interpreter", &lack) else { return Ok(None) };
        let compiler = paths::real(&launch.program).with_file_name("javac").display().to_string();
        if self.interpreter.is_none() && find(context, &compiler).is_none() {
            context.lack("interpreter", format!("The Java that is installed here has no compiler. {advice}"));
        }
        // The compiler's messages are read, and results must not depend on the machine's language.
        launch.arguments =
            ["-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"].map(OsString::from).to_vec();
        launch
            .arguments
            .extend(["--class-path".into(), class_path].into_iter().filter(|_| !self.class_path.is_empty()));
        Ok(Some(launch))
    }
}

impl Scripted for Java {
    fn parts(&self) -> &Parts {
        &self.parts
    }

    fn starting(&self) -> Option<&Starting> {
        Some(&self.starting)
    }

    fn further_code(&self) -> &str {
        self.members.as_deref().unwrap_or_default()
    }

    fn lower_script(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (launch, listing) = (self.launch(context)?, self.listing());
        let wrapper =
            Wrapper { file_name: FILE_NAME, text: in_ascii(&listing.text), takes_code: false, diagnose: compile_error };
        self.parts.lower(context, Language::Java, listing, move |contract, host| {
            Exchange::start(launch.as_ref(), &wrapper, contract, host)
        })
    }
}
