use std::net::IpAddr;
use std::time::Duration;

use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Attachment, Mailbox, Mailboxes, MessageBuilder, MultiPart, SinglePart};
use lettre::transport::smtp::authentication::Credentials;
use lettre::{Message, SmtpTransport, Transport};

use crate::formats::listing::extension_of;
use crate::nodes::prelude::*;
use crate::nodes::support::reading::{File, ManyFiles, Tolerance, find};
use crate::nodes::support::secret::named_secret;
use crate::nodes::{Occasion, Outcome, Reach};
use crate::paths;
use crate::values::Table;

const MOST_MEGABYTES: u64 = 50;

/// Sends a mail by SMTP, once the run has committed or failed and never from a preview. Attachments are the files as the
/// run leaves them. Its row shows the mail.
#[derive(Deserialize, JsonSchema)]
struct SendMail {
    /// The recipients, parted by commas or semicolons.
    #[schemars(extend("vendor" = ["ToLine"]))]
    to: String,
    /// Those who get a copy.
    #[schemars(extend("vendor" = ["CCLine"], "advanced" = true))]
    cc: Option<String>,
    /// Those who get a copy that the others do not see.
    #[schemars(extend("vendor" = ["BCCLine"], "advanced" = true))]
    bcc: Option<String>,
    /// The sender, such as `Reports <reports@example.org>`.
    #[schemars(extend("vendor" = ["FromLine"]))]
    from: String,
    /// One line. A property expression can put parameters into it.
    #[schemars(extend("vendor" = ["Subject"]))]
    subject: String,
    /// Plain text.
    #[serde(default)]
    #[schemars(title = "Text", extend("vendor" = ["MessageSource"], "editor" = "prose"))]
    body: Lines,
    /// Files, folders or patterns, of at most 50 MB in all. After a failure, one that is missing is left out.
    #[serde(default)]
    #[schemars(extend("vendor" = ["FileAttachments"]))]
    attachments: Vec<FilesToRead>,
    /// When it is sent, if its own `after` lets it run.
    #[serde(default)]
    send: Occasion,
    /// After a failure, the text ends with the node that failed and its message.
    #[serde(default = "yes")]
    #[schemars(title = "Say what has failed")]
    quote_failure: bool,
    /// Marks the mail as important.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Priority"], "advanced" = true))]
    important: bool,
    /// The name of the mail server.
    #[schemars(extend("vendor" = ["SMTPConnection", "SmtpServer"], "section" = "Server"))]
    server: String,
    /// How the connection is protected. The server's certificate must be one that this computer trusts.
    #[serde(default)]
    #[schemars(extend("vendor" = ["EnableSsl"], "section" = "Server"))]
    security: Security,
    /// The server's port.
    #[schemars(extend("section" = "Server", "placeholder" = "587, 465 or 25, by the security"))]
    port: Option<u32>,
    /// The account to sign in with.
    #[schemars(extend("section" = "Server", "placeholder" = "None"))]
    user: Option<String>,
    /// The environment variable that holds its password.
    #[schemars(title = "Password variable", extend("section" = "Server", "editor" = "secret"))]
    password_env: Option<String>,
    /// The seconds to wait for each answer of the server.
    #[serde(default = "thirty")]
    #[schemars(extend("vendor" = ["Timeout"], "section" = "Server", "advanced" = true))]
    timeout: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Security {
    /// The connection is encrypted before anything is sent, or else the mail is not.
    #[default]
    #[schemars(title = "STARTTLS")]
    Starttls,
    /// It is encrypted from the start.
    #[schemars(title = "TLS")]
    Tls,
    /// Anyone on the way can read it. A password goes like this only to this computer itself.
    None,
}

fn thirty() -> u32 {
    30
}

inventory::submit!(Declaration {
    name: "send_mail",
    title: "Send Mail",
    group: Group::Tasks,
    icon: "ENVELOPE_SIMPLE",
    aliases: &["Send Mail Task"],
    search_words: "email e-mail smtp notify alert notification attach",
    inputs: &[],
    settings: Settings::of::<SendMail>(),
    not_needed: &[
        (&["MessageSourceType"], "A property expression takes the text from a parameter."),
        (&["UseWindowsAuthentication"], "It signs in with a user and a password, or not at all."),
    ],
    examples: &[Example {
        about: "This mail is sent only if the run fails.",
        given: &[],
        settings: "to = \"ops@example.org\"\nfrom = \"flumen@example.org\"\nsubject = \"The load has failed\"\nsend = \"failed\"\n\
                   server = \"mail.example.org\"",
        gives: &[(MAIN, "to,subject,text,attachments\nops@example.org,The load has failed,\"\",")],
    }],
});

fn mailboxes(context: &mut Context, text: &str, property: &str) -> Vec<Mailbox> {
    let parsed = text.replace(';', ",").trim_matches([' ', ',']).parse::<Mailboxes>();
    let parsed = parsed.ok().filter(|_| !text.contains(char::is_control)).map(Vec::from_iter).unwrap_or_default();
    if parsed.is_empty() && !text.trim().is_empty() {
        context
            .refuse(property, "Write addresses as ana@example.org or Ana <ana@example.org>, with commas between them.");
    }
    parsed
}

fn attachment(file: &File) -> Result<SinglePart, Diagnostic> {
    let cannot = |why: String| Diagnostic::error(format!("Cannot attach {}: {why}.", file.path)).at("attachments");
    let kind = match &*extension_of(&file.name) {
        _ if file.name.ends_with(".gz") => "application/gzip",
        "csv" => "text/csv",
        "pdf" => "application/pdf",
        "xlsx" => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        _ => "application/octet-stream",
    };
    let content = std::fs::read(&file.place).map_err(|error| cannot(paths::explain(&error)))?;
    // As text, its line ends would be changed.
    let content =
        lettre::message::Body::new_with_encoding(content, lettre::message::header::ContentTransferEncoding::Base64);
    let content = content.map_err(|_| cannot("it cannot be encoded".to_owned()))?;
    Ok(Attachment::new(file_name(&file.name)).body(content, ContentType::parse(kind).map_err(Diagnostic::internal)?))
}

impl SendMail {
    fn heading(&self, context: &mut Context) -> MessageBuilder {
        type Add = fn(MessageBuilder, Mailbox) -> MessageBuilder;
        let lines: [(&str, Option<&String>, Add); 4] = [
            ("from", Some(&self.from), MessageBuilder::from),
            ("to", Some(&self.to), MessageBuilder::to),
            ("cc", self.cc.as_ref(), MessageBuilder::cc),
            ("bcc", self.bcc.as_ref(), MessageBuilder::bcc),
        ];
        let mut builder = Message::builder().message_id(None).subject(self.subject_line());
        for (property, text, add) in lines {
            let all = text.map(|text| mailboxes(context, text, property)).unwrap_or_default();
            if property == "from" && all.len() > 1 {
                context.refuse(property, "A mail has one sender.");
            }
            builder = all.into_iter().fold(builder, add);
        }
        match self.important {
            true => {
                builder.raw_header(HeaderValue::new(HeaderName::new_from_ascii_str("Importance"), "high".to_owned()))
            }
            false => builder,
        }
    }

    fn subject_line(&self) -> String {
        self.subject.replace(char::is_control, " ")
    }

    fn text(&self, context: &Context) -> String {
        let failure =
            context.around.scope.failure.as_ref().filter(|_| self.quote_failure).map(|[node, message]| match &**node {
                "" => format!("The run of {} has failed. {message}", context.around.scope.package_name),
                _ => format!("The run of {} has failed in \"{node}\". {message}", context.around.scope.package_name),
            });
        Vec::from_iter(Some(self.body.0.clone()).filter(|body| !body.is_empty()).into_iter().chain(failure))
            .join("\n\n")
    }

    fn files(&self, context: &mut Context) -> Result<Vec<File>, Diagnostic> {
        let is_alert = context.around.scope.failure.is_some() || self.send == Occasion::Failed;
        let settings = ManyFiles {
            on_no_files: if is_alert { Tolerance::Allow } else { Tolerance::Fail },
            ..ManyFiles::default()
        };
        let found =
            if self.attachments.is_empty() { Ok(None) } else { find(context, &self.attachments, &settings, &[]) };
        let files = found.map_err(|problem| problem.at("attachments"))?.unwrap_or_default();
        let bytes: u64 = files.iter().filter_map(|file| Some(file.place.metadata().ok()?.len())).sum();
        if bytes > MOST_MEGABYTES << 20 {
            let message = format!(
                "The attachments have {} MB, and the limit is {MOST_MEGABYTES}. Pack them with a File Task.",
                bytes >> 20
            );
            context.report(
                if is_alert { Diagnostic::warning(message) } else { Diagnostic::error(message) }.at("attachments"),
            );
            return Ok(Vec::new());
        }
        Ok(files)
    }

    fn transport(&self, password: Option<String>) -> Result<SmtpTransport, lettre::transport::smtp::Error> {
        let mut builder = match self.security {
            Security::Starttls => SmtpTransport::starttls_relay(&self.server)?,
            Security::Tls => SmtpTransport::relay(&self.server)?,
            Security::None => SmtpTransport::builder_dangerous(&self.server),
        };
        if let Some(port) = self.port {
            builder = builder.port(port as u16);
        }
        if let Some((user, password)) = self.user.clone().zip(password) {
            builder = builder.credentials(Credentials::new(user, password));
        }
        Ok(builder.timeout(Some(Duration::from_secs(self.timeout.into()))).build())
    }
}

impl Step for SendMail {
    fn summary(&self) -> String {
        self.to.clone()
    }

    fn outputs(&self) -> Vec<Output> {
        Vec::new()
    }

    fn gap(&self) -> Option<Diagnostic> {
        let is_here =
            self.server == "localhost" || self.server.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        first_gap([
            (self.port.is_some_and(|port| !(1..=65_535).contains(&port)), "port", "A port is from 1 to 65535."),
            (self.timeout == 0, "timeout", "The time must be at least one second."),
            (
                self.user.is_some() && self.password_env.is_none(),
                "password_env",
                "Name the variable that holds the user's password.",
            ),
            (self.user.is_none() && self.password_env.is_some(), "user", "Fill in the user whose password this is."),
            (
                self.user.is_some() && self.security == Security::None && !is_here,
                "security",
                "The password would cross the network readable. Choose STARTTLS or TLS.",
            ),
        ])
    }

    fn secrets(&self) -> Vec<&str> {
        Vec::from_iter(self.password_env.as_deref())
    }

    fn reach(&self) -> Option<Reach> {
        Some(Reach::Service)
    }

    fn acts(&self) -> bool {
        true
    }

    fn occasion(&self) -> Option<Occasion> {
        Some(self.send)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (heading, text, files) = (self.heading(context), self.text(context), self.files(context)?);
        let needs_password = context.around.is_run || context.is_check();
        let password = self
            .password_env
            .as_ref()
            .filter(|_| needs_password)
            .and_then(|name| named_secret(context, name, "password_env"));
        let attached = (!files.is_empty()).then(|| listed(files.iter().map(|file| &*file.name)));
        let cells = [
            ("to", Some(self.to.clone())),
            ("subject", Some(self.subject_line())),
            ("text", Some(text.clone())),
            ("attachments", attached),
        ];
        let schema = cells.iter().map(|(name, _)| Field::new(*name, Type::TEXT)).collect();
        let columns = cells.into_iter().map(|(_, cell)| Values::from_cells(Type::TEXT, std::iter::once(cell)));
        context.output(MAIN, Stream::of(Table::of_columns(schema, columns.collect::<Result<_, _>>()?)?));
        if !context.around.is_run || context.has_errors() {
            return Ok(());
        }
        let parts =
            files.iter().try_fold(MultiPart::mixed().singlepart(SinglePart::plain(text.clone())), |all, file| {
                attachment(file).map(|part| all.singlepart(part))
            })?;
        let mail =
            if files.is_empty() { heading.singlepart(SinglePart::plain(text)) } else { heading.multipart(parts) };
        let mail = mail.map_err(|error| Diagnostic::error(format!("The mail cannot be made: {error}.")))?;
        let (server, to) = (self.server.clone(), self.to.clone());
        let unsent =
            move |error| Diagnostic::error(format!("The mail was not sent through {server}: {error}.")).at("server");
        let transport =
            self.transport(password.map(|secret| String::from_utf8_lossy(&secret).into_owned())).map_err(&unsent)?;
        let send = move || {
            transport
                .send(&mail)
                .map(|_| vec![Diagnostic::note(format!("The mail is sent to \"{to}\"."))])
                .map_err(unsent)
        };
        context.lowered.outcomes.push(Outcome::AfterCommit(Box::new(send)));
        Ok(())
    }
}
