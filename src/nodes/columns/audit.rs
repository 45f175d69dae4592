use crate::expression::Scope;
use crate::nodes::prelude::*;
use crate::values::Scalar;

/// Adds columns with facts about the run, which are the same in every row.
#[derive(Deserialize, JsonSchema)]
struct Audit {
    /// The facts to add.
    #[schemars(title = "Add")]
    columns: Vec<Fact>,
}

#[derive(Deserialize, JsonSchema)]
struct Fact {
    /// Which fact.
    #[schemars(extend("vendor" = ["LineageItemSelected"]))]
    item: Item,
    /// The name of its column. Without one, that of the item.
    #[schemars(title = "As")]
    name: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Item {
    /// When the run started, in local time.
    StartTime,
    /// The package's `name`, or else that of its file.
    PackageName,
    /// The name of the computer.
    MachineName,
    /// The account that runs the package.
    UserName,
    /// A GUID that is new in each run.
    #[schemars(title = "Execution ID")]
    ExecutionId,
    /// A GUID that follows from the package's name.
    #[schemars(title = "Package ID")]
    PackageId,
    /// A GUID that changes whenever a parameter's default or a node does.
    #[schemars(title = "Version ID")]
    VersionId,
    /// The name of this node, since a package has no separate tasks.
    TaskName,
    /// A GUID that follows from the names of the package and of this node.
    #[schemars(title = "Task ID")]
    TaskId,
}

inventory::submit!(Declaration {
    name: "audit",
    title: "Audit",
    group: Group::Columns,
    icon: "STAMP",
    aliases: &["Audit"],
    search_words: "run metadata timestamp user machine package execution id load date",
    inputs: Input::ONE,
    settings: Settings::of::<Audit>(),
    not_needed: &[],
    examples: &[Example {
        about: "Each row says which node stamped it.",
        given: &["id\n1"],
        settings: "columns = [{ item = \"task_name\", name = \"loaded_by\" }]",
        gives: &[(MAIN, "id,loaded_by\n1,example")],
    }],
});

impl Fact {
    fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| choice_name(self.item))
    }

    fn value(&self, scope: &Scope, node: &str) -> (Type, Scalar<'static>) {
        let guid = |id: uuid::Uuid| (Type::Guid, format!("{:X}", id.braced()).into());
        let system = |name| scope.system_variable(name).unwrap_or((Type::TEXT, Scalar::Null));
        match self.item {
            Item::StartTime => system("StartTime"),
            Item::PackageName => system("PackageName"),
            Item::MachineName => system("MachineName"),
            Item::UserName => system("UserName"),
            Item::ExecutionId => guid(scope.run),
            Item::PackageId => guid(Scope::digest(&scope.package_name)),
            Item::VersionId => guid(scope.version),
            Item::TaskName => (Type::TEXT, node.to_owned().into()),
            Item::TaskId => guid(Scope::digest(&format!("{}.{node}", scope.package_name))),
        }
    }
}

impl Step for Audit {
    fn summary(&self) -> String {
        self.columns.iter().map(Fact::name).collect::<Vec<_>>().join(", ")
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let (mut schema, mut step, mut facts) = (input.schema.clone(), RowStep::default(), Vec::new());
        for fact in &self.columns {
            let (kind, value) = fact.value(context.around.scope, context.around.name);
            step.gives.push((physical_name(&schema.add(&fact.name(), kind)), kind));
            facts.push(value.column(kind)?);
        }
        let frame = step.apply(context, &input, move |batch| {
            Ok((facts.iter().map(|fact| fact.repeated(batch.height())).collect(), Vec::new()))
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
