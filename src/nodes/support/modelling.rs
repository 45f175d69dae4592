//! Where a kind's model is: in a file that is loaded once, or at an endpoint that is asked in batches.

use std::hash::Hash;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::memory::fingerprint;
use super::service::Service;
use crate::flow::{Done, Space};
use crate::formats::json::Members;
use crate::formats::{Reason, Stamp};
use crate::http::{self, Client, Request, Url};
use crate::nodes::prelude::*;
use crate::values::format::{one_line, quoted};

/// A file of a model, as it is now.
pub struct ModelFile<'a> {
    path: &'a str,
    property: &'a str,
    place: std::path::PathBuf,
    stamp: Stamp,
}

impl<'a> ModelFile<'a> {
    /// One that is not there is reported, with `advice` on where to get it.
    pub fn find(context: &mut Context, path: &'a str, property: &'a str, advice: &str) -> Option<Self> {
        let place = (context.around.locate)(path);
        let stamp = Stamp::of(&place).ok();
        // An earlier node may be about to write it.
        if stamp.is_none() && !(context.is_check() && context.around.neighbours.write_before(context.around.name)) {
            context.lack(property, format!("{path} is not there. {advice}"));
        }
        Some(Self { path, property, place, stamp: stamp? })
    }

    /// It changes when the file does.
    pub fn print(&self) -> u64 {
        fingerprint((&self.place, self.stamp))
    }

    /// What `load` makes of the file and of `settings`, from memory if both are as they were.
    pub fn loaded<T: Send + Sync + 'static>(
        &self,
        context: &Context,
        settings: impl Hash,
        load: impl FnOnce(&Path) -> Result<T, Reason>,
    ) -> Done<Arc<T>> {
        let (key, memory) = (fingerprint((self.print(), settings, std::any::type_name::<T>())), context.around.memory);
        if let Some(known) = memory.get(key) {
            return Ok(known);
        }
        let loaded = Arc::new(load(&self.place).map_err(|why| self.refusal(&why))?);
        memory.put(key, loaded.clone(), self.stamp.length as usize);
        Ok(loaded)
    }

    pub fn refusal(&self, why: &str) -> Diagnostic {
        Diagnostic::error(format!("{} cannot be used: {}.", self.path, why.trim_end_matches('.'))).at(self.property)
    }
}

/// Flatten it into the settings of a kind that has a `source`, which can be `endpoint`.
#[derive(Deserialize, JsonSchema)]
#[schemars(transform = only_for_an_endpoint)]
pub struct Endpoint {
    /// The address that the rows are posted to, as JSON. A preview asks too, once the package is trusted.
    #[schemars(title = "Address", extend("vendor" = ["Endpoint"], "placeholder" = "https://…"))]
    url: Option<String>,
    /// How many rows one request holds. If it fails, or has another number of answers, all of them fail.
    #[serde(default = "batch_size")]
    #[schemars(title = "Rows in a request", extend("vendor" = ["Bulk Request"]))]
    batch_size: u32,
    #[serde(flatten)]
    pub service: Service,
}

fn batch_size() -> u32 {
    64
}

fn only_for_an_endpoint(schema: &mut schemars::Schema) {
    let properties = schema.get_mut("properties").and_then(|own| own.as_object_mut());
    for property in properties.into_iter().flat_map(|all| all.values_mut()).filter_map(|own| own.as_object_mut()) {
        property.entry("when").or_insert(serde_json::json!(["source", "endpoint"]));
    }
}

impl Endpoint {
    pub fn gap(&self) -> Option<Diagnostic> {
        first_gap([
            (self.url.as_ref().is_none_or(String::is_empty), "url", "Fill in \"Address\": where the model answers."),
            (self.batch_size == 0, "batch_size", "This must be at least 1."),
        ])
        .or_else(|| self.service.gap())
    }

    pub fn summary(&self) -> String {
        let url = self.url.as_deref().and_then(|url| http::address(url).ok());
        url.and_then(|url| Some(format!("at {}", url.host_str()?))).unwrap_or_default()
    }

    /// With `stops`, nothing more is sent after a request has failed.
    pub fn asker(&self, context: &mut Context, stops: bool) -> Done<Asker> {
        let url = http::address(self.url.as_deref().unwrap_or_default())
            .map_err(|why| Diagnostic::error(format!("This cannot be used: {why}.")).at("url"))?;
        let (client, space) = (self.service.client(context, &url), context.around.space.clone());
        Ok(Asker { client, url, size: self.batch_size as usize, stops, space })
    }
}

pub struct Asker {
    client: Client,
    url: Url,
    size: usize,
    stops: bool,
    space: Space,
}

/// The value at a path such as `outputs.0.score`, as it is written.
pub fn member<'a>(json: &'a str, path: &str) -> Option<&'a str> {
    path.split('.').filter(|name| !name.is_empty()).try_fold(json.trim(), |json, name| {
        let found = match serde_json::from_str::<Members>(json) {
            Ok(Members(members)) => members.into_iter().find(|(own, _)| own == name)?.1,
            Err(_) => *serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(name.parse::<usize>().ok()?)?,
        };
        Some(found.get())
    })
}

impl Asker {
    /// The JSON that each of `count` rows is answered by. `body` makes the request for some of them, and the answer
    /// has a list at `path`. Where its entries have a member called `index`, that says whose each is.
    pub fn ask(
        &self,
        count: usize,
        body: impl Fn(Range<usize>) -> String + Sync,
        (path, index): (&str, Option<&str>),
    ) -> Done<Vec<Result<String, Fault>>> {
        let rows = |at: usize| at * self.size..count.min((at + 1) * self.size);
        let one = |at: usize| {
            let response = self.client.call(&Request::asking(self.url.clone(), body(rows(at))))?;
            let text = response.text().map_err(|why| Fault::new(code::REJECTED, why))?;
            let odd = |why: String| {
                let shown = one_line(&self.client.without_secret(&text), 200);
                Fault::new(code::REJECTED, format!("the answer {why}. It is {shown}"))
            };
            let list = member(&text, path).and_then(|list| serde_json::from_str::<Vec<&RawValue>>(list).ok());
            let mut list = list.ok_or_else(|| odd(format!("has no list at {}", quoted(path))))?;
            if list.len() != rows(at).len() {
                let [got, sent] =
                    [(list.len(), "result"), (rows(at).len(), "row")].map(|(count, noun)| counted(count as u64, noun));
                return Err(odd(format!("has {got} for {sent}")));
            }
            let place = |entry: &&RawValue| member(entry.get(), index?)?.parse::<usize>().ok();
            list.sort_by_cached_key(place);
            if list.iter().zip(0..).any(|(entry, at)| place(entry).is_some_and(|own| own != at)) {
                return Err(odd("does not number its results from 0 on".to_owned()));
            }
            Ok(list.into_iter().map(|entry| entry.get().to_owned()).collect::<Vec<_>>())
        };
        let answers = self.client.each(count.div_ceil(self.size), one, |answer| self.stops && answer.is_err());
        self.space.check_stop()?;
        let each = answers.into_iter().enumerate().flat_map(|(at, answer)| match answer {
            Ok(entries) => entries.into_iter().map(Ok).collect(),
            Err(fault) => vec![Err(fault); rows(at).len()],
        });
        let unsent = std::iter::repeat(Err(Fault::new(code::NO_ANSWER, "an earlier request has failed")));
        Ok(each.chain(unsent).take(count).collect())
    }

    /// For any words of the endpoint's that go into a message.
    pub fn without_secret(&self, fault: Fault) -> Fault {
        Fault { message: self.client.without_secret(&fault.message), ..fault }
    }
}
