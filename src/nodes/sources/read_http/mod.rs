mod paging;

use std::sync::Arc;

use crate::flow::{Done, Job};
use crate::formats::tree::{Document, Outline, Path, Spot};
use crate::formats::{Source, Spool};
use crate::nodes::prelude::*;
use crate::nodes::support::faults::{Judge, Whereabouts};
use crate::nodes::support::hierarchy::{Harvest, Level, Levels, PickedColumn, Sampler, Survey};
use crate::nodes::support::requests::{Call, Caller};
use crate::nodes::support::service::Access;
use crate::nodes::support::templating::{Portion, Variables};
use crate::nodes::{Extent, Reach};
use crate::values::format::{grouped, one_line, quoted, some_quoted};
use paging::{Pager, Paging, Way, next_in_header};

/// Reads rows from a web service that answers in JSON or XML, page by page. A sample reads only the first pages.
#[derive(Deserialize, JsonSchema)]
struct ReadHttp {
    #[serde(flatten)]
    call: Call,
    /// The request changes nothing though it is no GET, as a search or a SOAP query. A source sends no other.
    #[serde(default)]
    #[schemars(title = "It only reads, even as a POST")]
    only_reads: bool,
    #[serde(flatten)]
    paging: Paging,
    /// The path of the rows in an answer, such as `data.orders`. If this is not set, it is the one list of objects.
    #[schemars(title = "Rows at", extend("editor" = "tree"))]
    rows: Option<String>,
    /// The fields to read. With none, all are read. One without a type gets the type that holds all its values.
    #[serde(default)]
    columns: Vec<PickedColumn>,
    #[serde(flatten)]
    on_error: OnError,
    #[serde(flatten)]
    access: Access,
}

const SAMPLE_PAGES: usize = 3;
/// The columns that tell of a row in `errors`.
const PLACE: [(&str, Type); 2] = [("ErrorPage", Type::INTEGER), ("ErrorRow", Type::TEXT)];

inventory::submit!(Declaration {
    name: "read_http",
    title: "Read Service",
    group: Group::Sources,
    icon: "CLOUD_ARROW_DOWN",
    aliases: &[],
    search_words: "http rest api soap get url download web json xml pages",
    inputs: &[],
    settings: Settings::of::<ReadHttp>(),
    not_needed: &[],
    examples: &[Example {
        about: "It follows the links until there is none. Without test_answer, the service is asked.",
        given: &[],
        settings: "url = \"https://service.example/orders\"\npaging = \"next_link\"\nnext = \"next\"\n\
                   test_answer = '{\"data\": [{\"id\": 1, \"net\": 19.90}], \"next\": null}'",
        gives: &[(MAIN, "id,net\n1,19.90")],
    }],
});

/// The one list of objects that an answer wraps, or else the answer itself.
fn likeliest_rows(context: &mut Context, page: &Document) -> Path {
    let mut outline = Outline::default();
    outline.observe(&page.tree, true);
    let is_aside =
        |names: &[&str]| ["errors", "warnings", "links", "link"].iter().any(|name| names.ends_with(&[*name]));
    let mut lists = if outline.repeats { Vec::new() } else { outline.places() };
    lists.retain(|(names, place)| {
        place.repeats && !is_aside(names) && (!place.fields.is_empty() || place.example.is_none())
    });
    if lists.iter().any(|(_, place)| !place.fields.is_empty()) {
        lists.retain(|(_, place)| !place.fields.is_empty());
    }
    let mut paths: Vec<Path> = lists.into_iter().map(|(names, _)| Path::of_names(names)).collect();
    let remark = match &paths[..] {
        [] => return Path::default(),
        [only] => Diagnostic::note(format!(
            "The rows are those of {}. For all of the answer, set rows to \"$\".",
            quoted(&only.to_string())
        )),
        _ => Diagnostic::warning(format!(
            "The answer is read as one row, since it has several lists: {}. For the rows of one, set rows.",
            some_quoted(paths.drain(..).map(|path| path.to_string()))
        )),
    };
    context.report(remark.at("rows"));
    paths.pop().unwrap_or_default()
}

/// Some services tell of a failure in an answer whose status is success.
fn complaint(page: &Document) -> Option<String> {
    let errors = page.tree.fields()?.iter().filter(|(name, _)| ["error", "errors"].contains(&&*name.to_lowercase()));
    let mut texts = errors.filter_map(|(_, tree)| Some(tree.cell()?.0));
    texts.find(|text| !["", "0", "false", "[]", "{}"].contains(&&**text)).map(|text| one_line(&text, 300).to_string())
}

impl ReadHttp {
    /// Keeps the text of each page, and shows its rows to the survey.
    fn fetch(
        &self,
        context: &mut Context,
        (caller, mut pager): (&Caller, Pager),
        levels: &mut Levels,
        survey: &mut Survey,
    ) -> Done<Vec<Source>> {
        let (spool, sampler, mut pages, mut count) = (Spool::default(), Sampler::of(context), Vec::new(), 0);
        let mut next = Some(
            pager.first().map_err(|why| Diagnostic::error(format!("The request cannot be made: {why}.")).at("url"))?,
        );
        let mut usual_names = std::collections::HashSet::new();
        while let Some(request) = next {
            let number = grouped(pages.len() as u64 + 1);
            let failure = |why: &str, property: &str| {
                let why = caller.client.without_secret(why.trim_end_matches('.'));
                Diagnostic::error(format!("Page {number}: {why}.")).at(property)
            };
            let of_fault = |fault: Fault| failure(&fault.message, "url");
            let response = caller.send(&request).map_err(of_fault)?;
            let page = caller.refusal(&response).map_or_else(|| caller.document(&response), Err).map_err(of_fault)?;
            let path = levels.0[0].rows.get_or_insert_with(|| likeliest_rows(context, &page));
            let rows = path.rows(&Spot::top(&page));
            if rows.as_ref().is_none_or(Vec::is_empty) {
                complaint(&page)
                    .map_or(Ok(()), |why| Err(failure(&format!("it has no rows, and says {why}"), "url")))?;
            }
            let mut names = page.tree.fields().into_iter().flat_map(|fields| fields.keys());
            match &rows {
                Some(_) => usual_names.extend(names.cloned()),
                None if !pages.is_empty()
                    && let Some(odd) = names.find(|name| !usual_names.contains(*name)) =>
                {
                    let message = format!(
                        "Page {number} is taken as empty, since it has {} and no {}.",
                        quoted(odd),
                        quoted(&path.to_string())
                    );
                    context.report(Diagnostic::warning(caller.client.without_secret(&message)).at("rows"));
                }
                None => {}
            }
            let rows = rows.unwrap_or_default();
            if let Some(sampler) = &sampler {
                sampler.add(&page);
                sampler.sample().rows = Some(path.to_string());
            }
            if self.paging.paging == Way::None && next_in_header(&response).is_some() {
                let message = "The service has further pages, which are not read. Set paging to \"link_header\".";
                context.report(Diagnostic::warning(message).at("paging"));
            } else if pages.is_empty() && !rows.is_empty() && pager.misses_next(&page) {
                context.report(
                    Diagnostic::note("The first page has nothing there, so it is taken for the only one.").at("next"),
                );
            }
            if Level::is_open(&self.columns) {
                survey.add(levels, &page);
            }
            let text = caller.text(&response).map_err(of_fault)?;
            let kept = spool.add(|out| out.write_all(text.as_bytes()).map_err(|error| error.to_string()));
            pages.push(kept.map_err(|why| failure(&why, "url"))?.0);
            count += rows.len();
            next = pager.after((&request, &response), &page, &rows).map_err(|why| failure(&why, "paging"))?;
            let is_enough = matches!(context.around.extent, Extent::FirstRows { rows, .. } if count >= rows || pages.len() >= SAMPLE_PAGES);
            context.lowered.sampled |= next.take_if(|_| is_enough).is_some();
        }
        Ok(pages)
    }
}

/// The rows of one page, then their place if they can leave for `errors`, and then the judge's columns.
fn rows_of(
    page: &Source,
    number: usize,
    (levels, judge, caller): &(Arc<Levels>, Judge, Caller),
) -> Done<Vec<polars::prelude::Column>> {
    let bytes = page.read(0, usize::MAX).map_err(Diagnostic::internal)?;
    let document = Document::parse(&String::from_utf8_lossy(&bytes)).map_err(Diagnostic::internal)?;
    let mut harvest = Harvest::new(levels);
    harvest.add(0, &document);
    let (mut columns, faults) = harvest.columns(0, |_, mut misfit| {
        misfit.fault.message = caller.client.without_secret(&misfit.fault.message);
        misfit
    })?;
    let rows = harvest.order.len();
    if judge.redirects {
        let mut texts = vec![None; rows];
        faults.iter().for_each(|fault| texts[fault.row] = Some(String::new()));
        levels.visit(&document, &mut |_, row, item| texts[row].iter_mut().for_each(|text| *text = item.tree.json()));
        columns.push(Values::from_cells(Type::INTEGER, std::iter::repeat_n(Some(number as i64), rows))?);
        columns.push(Values::from_cells(Type::TEXT, texts.into_iter())?);
    }
    let verdict = judge.verdict(rows, faults, |fault| Whereabouts {
        place: format!("Page {}, row {}", grouped(number as u64), grouped(fault.row as u64 + 1)),
        contents: String::new(),
        row: None,
    })?;
    Ok(columns.into_iter().map(|values| values.into_column(PlSmallStr::EMPTY)).chain(verdict).collect())
}

impl Step for ReadHttp {
    fn summary(&self) -> String {
        self.call.summary(None)
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn may_read(&self, parameter: &str) -> bool {
        self.call.may_read(parameter)
    }

    fn gap(&self) -> Option<Diagnostic> {
        let may_write = !self.only_reads && !self.call.method(None).is_safe();
        let own = first_gap([(
            may_write,
            "only_reads",
            "A source sends only what changes nothing. If that is so here, set this.",
        )]);
        self.call.gap().or(own).or_else(|| self.paging.gap()).or_else(|| self.access.gap())
    }

    fn secrets(&self) -> Vec<&str> {
        self.access.secrets()
    }

    fn reach(&self) -> Option<Reach> {
        self.call.reach()
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let mut variables = Variables::new(context, &Schema::default(), Portion::Nothing(self.paging.variable()));
        let mut levels = Levels(vec![Level::new(context, self.rows.as_deref(), &self.columns, "")]);
        let Some(caller) = self.call.caller(context, &mut variables, (&self.access, 1), None) else { return Ok(()) };
        let (pager, mut survey) = (self.paging.pager(context, &caller, &variables), Survey::of(&levels));
        if context.has_errors() || context.is_check() && Level::is_open(&self.columns) {
            return Ok(());
        }
        let pages = if context.is_check() {
            Vec::new()
        } else {
            self.fetch(context, (&caller, pager), &mut levels, &mut survey)?
        };
        survey.settle(context, &mut levels, false)?;
        let (levels, mut schema) = (levels.watch(context), Schema::default());
        levels.picks().for_each(|pick| drop(schema.add_like(&pick.name, &pick.guess.field(&pick.name))));
        let judge = Judge::new(context, levels.blames(self.on_error.handling()).collect());
        let working = |name: &str| PlSmallStr::from(format!("#{name}"));
        let place = PLACE
            .iter()
            .filter(|_| judge.redirects)
            .map(|(name, kind)| polars::prelude::Field::new(working(name), kind.polars()));
        let layout: Arc<polars::prelude::Schema> =
            Arc::new(schema.fields().map(Field::polars).chain(place).chain(judge.fields()).collect());
        let shared = Arc::new((levels, judge, caller));
        let own = shared.clone();
        let frame = Rows::source(layout.clone(), move |_| {
            let (own, layout) = (own.clone(), layout.clone());
            Box::new(pages.clone().into_iter().zip(1..).map(move |(page, number)| {
                let (own, layout) = (own.clone(), layout.clone());
                Box::new(move || {
                    let named = rows_of(&page, number, &own)?.into_iter().zip(layout.iter_names());
                    Ok(DataFrame::new_infer_height(
                        named.map(|(column, name)| column.with_name(name.clone())).collect(),
                    )?)
                }) as Job
            }))
        });
        let columns = PLACE.iter().map(|(name, _)| plain_column(working(name)).alias(physical_name(name))).collect();
        let frame =
            shared.1.part(context, frame, PLACE.iter().map(|(name, kind)| Field::new(*name, *kind)).collect(), columns);
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
