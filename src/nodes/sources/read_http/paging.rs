//! From one page to the next, and knowing when to stop.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::formats::tree::{Document, Path, Picked, Spot};
use crate::http::{self, Request, Response};
use crate::nodes::prelude::*;
use crate::nodes::support::hierarchy::path;
use crate::nodes::support::memory::fingerprint;
use crate::nodes::support::requests::Caller;
use crate::nodes::support::templating::Variables;
use crate::templates::Value;
use crate::values::format::grouped;
use crate::values::guess::Class;

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// How the further pages are found.
    #[serde(default)]
    #[schemars(title = "Further pages", extend("vendor" = ["Paging"]))]
    pub paging: Way,
    /// The path of the next link or cursor in an answer, such as `links.next` or `data[-1].id`.
    #[schemars(title = "Next is at", extend("when" = ["paging", "next_link", "cursor"], "placeholder" = "Such as links.next"))]
    next: Option<String>,
    /// The parameter of the address that takes the cursor, offset or page number. If this is not set, it is `cursor`,
    /// `offset` or `page`, unless a template places the variable of that name.
    #[schemars(title = "Sent as", extend("when" = ["paging", "cursor", "offset", "page"], "placeholder" = "Automatic"))]
    page_parameter: Option<String>,
    /// The number of the first page or row. If this is not set, pages count from 1 and offsets from 0.
    #[schemars(title = "Counts from", extend("advanced" = true, "when" = ["paging", "offset", "page"]))]
    first: Option<u32>,
    /// With more pages than this, the run fails.
    #[serde(default = "max_pages")]
    #[schemars(title = "Most pages", extend("advanced" = true, "when" = ["paging", "link_header", "next_link", "cursor", "offset", "page"]))]
    max_pages: u32,
}

fn max_pages() -> u32 {
    10_000
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    /// There is only one.
    #[default]
    #[schemars(title = "None")]
    None,
    /// The header `Link` names the next one.
    #[schemars(title = "By the Link header")]
    LinkHeader,
    /// The answer has the address of the next one.
    #[schemars(title = "By a link in the answer")]
    NextLink,
    /// The answer has a value that asks for the next one.
    #[schemars(title = "By a cursor")]
    Cursor,
    /// Each request says how many rows came before. An empty page is the end.
    #[schemars(title = "By offset")]
    Offset,
    /// Each request has the page's number. An empty page is the end.
    #[schemars(title = "By page number")]
    Page,
}

/// The address that a `Link` header marks as next.
pub fn next_in_header(response: &Response) -> Option<String> {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)<([^>]*)>[^<]*?;\s*rel\s*=\s*("([^"]*\s)?next(\s[^"]*)?"|next\s*([;,]|$))"#)
            .expect("the pattern is valid")
    });
    let mut headers =
        response.headers.get_all("link").iter().filter_map(|header| std::str::from_utf8(header.as_bytes()).ok());
    headers.find_map(|header| Some(LINK.captures(header)?[1].to_owned()))
}

impl Paging {
    /// The one that templates can read, if any.
    pub fn variable(&self) -> &'static [&'static str] {
        match self.paging {
            Way::Cursor => &["cursor"],
            Way::Offset => &["offset"],
            Way::Page => &["page"],
            _ => &[],
        }
    }

    pub fn gap(&self) -> Option<Diagnostic> {
        let lacks_path = matches!(self.paging, Way::NextLink | Way::Cursor) && self.next.is_none();
        first_gap([(lacks_path, "next", "Fill in \"Next is at\": the path of the next link or cursor in an answer.")])
    }

    pub fn pager<'a>(&'a self, context: &mut Context, caller: &'a Caller, variables: &'a Variables) -> Pager<'a> {
        let next = self.next.as_ref().map(|next| path(context, next, "next")).unwrap_or_default();
        let number = self.first.map_or(u64::from(self.paging == Way::Page), u64::from);
        Pager { paging: self, caller, variables, next, number, pages: 0, asked: HashSet::new(), given: HashSet::new() }
    }
}

pub struct Pager<'a> {
    paging: &'a Paging,
    caller: &'a Caller,
    variables: &'a Variables,
    next: Path,
    /// The offset or the number of the page in hand.
    number: u64,
    pages: u32,
    /// Fingerprints of the requests so far, and of the rows of each page.
    asked: HashSet<u64>,
    given: HashSet<u64>,
}

impl Pager<'_> {
    /// The error is a reason.
    fn request(&self, position: Option<Value>) -> Result<Request, String> {
        let name = self.paging.variable().first();
        let own = name.map(|name| ((*name).to_owned(), position.clone().unwrap_or_else(|| ().into())));
        let mut request = self.caller.request(&(self.variables.with(own), 0), true).map_err(|fault| fault.message)?;
        let usual = name.copied().filter(|name| !self.caller.reads(name));
        if let Some((parameter, position)) = self.paging.page_parameter.as_deref().or(usual).zip(position) {
            http::set_parameter(&mut request.url, parameter, &position.to_string());
        }
        Ok(request)
    }

    pub fn first(&mut self) -> Result<Request, String> {
        let is_counted = matches!(self.paging.paging, Way::Offset | Way::Page);
        let request = self.request(is_counted.then(|| self.number.into()))?;
        self.asked.insert(fingerprint((&request.url, &request.body, &request.headers)));
        Ok(request)
    }

    /// Whether the answer lacks even the place where the next page would be named.
    pub fn misses_next(&self, page: &Document) -> bool {
        matches!(self.paging.paging, Way::NextLink | Way::Cursor)
            && matches!(self.next.pick(&Spot::top(page)), Picked::Nothing)
    }

    /// The request that follows a page with these rows, unless it was the last.
    pub fn after(
        &mut self,
        (request, response): (&Request, &Response),
        page: &Document,
        rows: &[Spot],
    ) -> Result<Option<Request>, String> {
        self.pages += 1;
        let way = self.paging.paging;
        if way != Way::None
            && !rows.is_empty()
            && !self.given.insert(fingerprint(rows.iter().map(|row| row.tree.json()).collect::<Vec<_>>()))
        {
            return Err(
                "it has the same rows as an earlier one, so the service ignores the paging. Check page_parameter"
                    .to_owned(),
            );
        }
        let named = match way {
            Way::LinkHeader => next_in_header(response).map(|link| (link.into(), Class::Text)),
            Way::NextLink | Way::Cursor => self.next.pick(&Spot::top(page)).single(false),
            _ => None,
        };
        let next = match (
            way,
            named.filter(|(text, class)| !text.is_empty() && (&**text, *class) != ("false", Class::Flag)),
        ) {
            (Way::Offset | Way::Page, _) if !rows.is_empty() => {
                self.number += if way == Way::Page { 1 } else { rows.len() as u64 };
                self.request(Some(self.number.into()))?
            }
            (_, None) => return Ok(None),
            (_, Some((_, Class::Error | Class::Nested | Class::Flag))) => {
                return Err(format!("what is at {} is no link or cursor. Check next", self.next));
            }
            (Way::Cursor, Some((cursor, class))) => {
                let number = cursor.parse::<i64>().ok().filter(|_| class == Class::Number);
                self.request(Some(number.map_or_else(|| Value::from(&*cursor), Value::from)))?
            }
            (_, Some((link, _))) => request
                .following(&response.url, &link)
                .map_err(|why| format!("its next link is not followed: {why}"))?,
        };
        match self.asked.insert(fingerprint((&next.url, &next.body, &next.headers))) {
            // Some services name the same place again to say that nothing more has come.
            false if rows.is_empty() => Ok(None),
            false => Err("it leads back to a page that was read already, so there would be no end".to_owned()),
            true if self.pages >= self.paging.max_pages
                && !(self.pages == self.paging.max_pages && matches!(way, Way::Offset | Way::Page)) =>
            {
                Err(format!(
                    "there are more than {} pages. To read them all, raise max_pages",
                    grouped(self.paging.max_pages.into())
                ))
            }
            true => Ok(Some(next)),
        }
    }
}
