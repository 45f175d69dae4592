//! Every transformation of SSIS and Informatica is found by its name, with each of its properties accounted for.

use serde_json::Value as Json;

use crate::support::*;

/// From the vendors' documentation of their custom properties.
const PROPERTIES: &[(&str, &str)] = &[
    (
        "Aggregate",
        "AutoExtendFactor, CountDistinctKeys, CountDistinctScale, Keys, KeyScale, AggregationColumnId, AggregationComparisonFlags, AggregationType, IsBig",
    ),
    ("Audit", "LineageItemSelected"),
    ("Balanced Data Distributor", "DefaultBufferMaxRows"),
    (
        "Cache Transform",
        "Connectionmanager, ValidateExternalMetadata, AvailableInputColumns, InputColumns, CacheColumnName",
    ),
    ("CDC Splitter", "ErrorRowDisposition"),
    ("Character Map", "InputColumnLineageId, MapFlags, ErrorRowDisposition, TruncationRowDisposition"),
    (
        "Conditional Split",
        "EvaluationOrder, Expression, FriendlyExpression, IsDefaultOut, ErrorRowDisposition, TruncationRowDisposition",
    ),
    ("Copy Column", "copyColumnId"),
    ("Export Column", "AllowAppend, ForceTruncate, FileDataColumnID, WriteBOM, ErrorRowDisposition"),
    (
        "Flat File Source",
        "FileNameColumnName, RetainNulls, FastParse, UseBinaryFormat, ConnectionString, LocaleID, CodePage, Unicode, Format, \
         RowDelimiter, HeaderRowDelimiter, TextQualifier, HeaderRowsToSkip, DataRowsToSkip, ColumnNamesInFirstDataRow, \
         AlwaysCheckForRowDelimiters, Name, ColumnType, ColumnDelimiter, ColumnWidth, MaximumWidth, DataType, DataPrecision, \
         DataScale, TextQualified, ErrorRowDisposition, TruncationRowDisposition",
    ),
    (
        "Flat File Destination",
        "Header, Overwrite, EscapeQualifier, ConnectionString, LocaleID, CodePage, Unicode, Format, RowDelimiter, \
         HeaderRowDelimiter, TextQualifier, ColumnNamesInFirstDataRow, ColumnDelimiter, ColumnWidth, TextQualified",
    ),
    ("Import Column", "ExpectBOM, FileDataColumnID, ErrorRowDisposition"),
    (
        "Lookup",
        "CacheType, DefaultCodePage, MaxMemoryUsage, MaxMemoryUsage64, NoMatchBehavior, ParameterMap, ReferenceMetaDataXML, SqlCommand, \
         SqlCommandParam, CopyFromReferenceColumn, JoinToReferenceColumns, ErrorRowDisposition, Connection, Source Type, Lookup Object, \
         Use a local file for metadata, Multiple Matches, Condition, Return Fields, Caching Enabled, SQL Override, Source Filter, Persistent, \
         File Name Prefix, Re-cache, Sorted Input, Case Sensitive, Null Ordering, Dynamic Lookup Cache, Sequence-ID, NewLookupRow, \
         Insert Else Update, Update Else Insert, Ignore in Comparison, Ignore Null Inputs, Update Condition, Synchronize, \
         Output Old Value On Update",
    ),
    ("Merge", "SortKeyPosition, ComparisonFlags"),
    ("Merge Join", "JoinType, MaxBuffersPerInput, NumKeyColumns, TreatNullsAsEqual, InputColumnID"),
    ("Multicast", "Description"),
    ("OLE DB Command", "CommandTimeout, DefaultCodePage, SQLCommand, DBParamInfoFlag, ErrorRowDisposition"),
    ("SQL", "SQLError, NumRowsAffected, Max Output Row Count, Auto Commit, Stop on Error"),
    ("Transaction Control", "Transaction Control Condition, If, Then, Else"),
    (
        "Table CDC",
        "ColumnNameStyle, ConvertsDates, MinDateReplacement, MaxDateReplacement, InvalidDateReplacement, UseLegacyDateConversion, \
         Extract Table on First Run, Log Size Limit, Package Size, Delete CDC Resources, WHERE Clause, Variables",
    ),
    ("Percentage Sampling", "SamplingSeed, SamplingValue, Selected"),
    ("Row Sampling", "SamplingSeed, SamplingValue, Selected, InputColumnLineageId"),
    ("Pivot", "PassThroughUnmatchedPivotKeys, PivotUsage, PivotKeyValue, SourceColumn, ErrorRowDisposition"),
    ("Unpivot", "DestinationColumn, PivotKeyValue, PivotKey"),
    ("Row Count", "VariableName"),
    (
        "Script Component",
        "ReadOnlyVariables, ReadWriteVariables, SynchronousInputID, ExclusionGroup, UsageType, ScriptLanguage",
    ),
    ("Python", "Pre-Input, On Input Row, On End of Data, Is Active, Resource File Path"),
    (
        "Java",
        "Import Packages, Helper Code, On Input Row, On End of Data, On Receiving Transaction, Classpath, Is Active, getInRowType, \
         setOutRowType, incrementErrorCount",
    ),
    (
        "Execute Process Task",
        "Executable, Arguments, WorkingDirectory, StandardInputVariable, StandardOutputVariable, StandardErrorVariable, SuccessValue, \
         FailTaskIfReturnCodeIsNotSuccessValue, TimeOut, TerminateProcessAfterTimeOut, RequireFullFileName, WindowStyle",
    ),
    (
        "Slowly Changing Dimension",
        "CurrentRowWhere, EnableInferredMember, FailOnFixedAttributeChange, FailOnLookupFailure, IncomingRowChangeType, \
         InferredMemberIndicator, SQLCommand, UpdateChangingAttributeHistory, ColumnType",
    ),
    ("Sort", "EliminateDuplicates, MaximumThreads, NewComparisonFlags, NewSortKeyPosition, SortColumnID"),
    ("Union All", "Description"),
    (
        "Fuzzy Grouping",
        "Delimiters, Exhaustive, MaxMemoryUsage, MinSimilarity, ExactFuzzy, FuzzyComparisonFlags, LeadingTrailingNumeralsSignificant, \
         ToBeCleaned, ColumnType, InputID",
    ),
    (
        "Fuzzy Lookup",
        "CopyReferenceTable, Delimiters, DropExistingMatchIndex, Exhaustive, MatchIndexName, MatchIndexOptions, MaxMemoryUsage, \
         MaxOutputMatchesPerInput, MinSimilarity, ReferenceMetadataXML, ReferenceTableName, WarmCaches, FuzzyComparisonFlags, \
         FuzzyComparisonFlagsEx, JoinToReferenceColumn, JoinType, ColumnType, CopyFromReferenceColumn, SourceInputColumnLineageId",
    ),
    (
        "Term Extraction",
        "FrequencyThreshold, IsCaseSensitive, MaxLengthOfTerm, NeedRefenceData, OutTermColumn, OutTermTable, ScoreType, WordOrPhrase",
    ),
    ("Term Lookup", "IsCaseSensitive, RefTermColumn, RefTermTable, InputColumnType, CustomLineageID"),
    ("Cleanse", "Convert Case, Remove Spaces, Remove Values, Replace Values, Dictionary, Merge Fields"),
    ("Labeler", "Labeler Mode, Label, Exclusive, Dictionary, Regular Expression, Character Set, Tokenized Data"),
    (
        "Parse",
        "Parse Mode, Dictionary, Regular Expression, Detailed Overflow, Input Delimiter, Output Delimiter, Gender",
    ),
    ("Rule Specification", "Rule Set, Rule Statement, Condition, Action, Otherwise"),
    ("Deduplicate", "GroupKey, SequenceId, Threshold, Objective, Out_IsSurvivor"),
    (
        "Consolidation",
        "Group By, Sort, Case Sensitive Sort, Output Mode, Cache File Directory, Cache File Size, IsSurvivor, Simple Strategy, \
         Row-Based Strategy, Advanced Strategy",
    ),
    ("Verifier", "Input Address Format, Default Country, Geocoding, Suggestion List"),
    (
        "Data Masking",
        "Masking Technique, Repeatable, Seed, Mask Format, Source String Characters, Result String Replacement Characters, Blurring, \
         Unique Substitution, Optimize Dictionary Usage, Order By, Preprocessing Expression, Storage Table, Mask Rule Parameter",
    ),
    ("Access Policy", "User Group, Usage Context, Classification, Data Protection, Data Filter Rule"),
    (
        "Data Mining Query",
        "ASConnectionId, ASConnectionString, CatalogName, ModelName, ModelStructureName, ObjectRef, QueryText",
    ),
    ("Machine Learning", "Endpoint, Request Mapping, Response Fields, Bulk Request, Proxy"),
    ("Chunking", "Chunking Method, Chunk Size, Overlap"),
    ("Vector Embedding", "Embedding Technique"),
    ("B2B", "Service Name, Input Type, inputBuffer, Status Tracing Level, Acknowledgments"),
    ("Data Services", "Service Name, Input Type, Output Type, inputBuffer, outputBuffer, Status Tracing Level"),
    ("Structure Parser", "Intelligent Structure Model, Input Type, Output Type"),
    ("Aggregator", "Group By, Sorted Input, Variable Field, Input Macro Field"),
    ("Filter", "Filter Condition"),
    ("Joiner", "Join Type, Join Condition, Sorted Input, Null Ordering in Master, Null Ordering in Detail"),
    ("Normalizer", "Occurs, Level, GCID, GK"),
    ("Rank", "Rank By, Rank Order, Number of Rows, Group By, Case Sensitive, RANKINDEX"),
    ("Router", "Output Groups"),
    (
        "Sequence",
        "NEXTVAL, CURRVAL, Initial Value, Increment By, End Value, Cycle, Cycle Start Value, Reset, Use Shared Sequence, \
         Number of Cached Values, Disable Incoming Fields",
    ),
    ("Sorter", "Sort Order, Case Sensitive, Distinct, Null Treated Low, Work Directory"),
    ("Union", "Field Mapping"),
    (
        "Hierarchy Parser",
        "Input Type, Hierarchical Schema, XSD, Selected Elements, Output Groups, Generated Keys, Denormalized",
    ),
    ("Hierarchy Builder", "Hierarchical Schema, Output Format, Primary Key, Foreign Key, Field Mapping, Write to File"),
    (
        "Hierarchy Processor",
        "Output Data Format, Output Groups, Generated Keys, Flattened, Data Source, Join Condition, Filter Condition, Group By, \
         Order By, Expression",
    ),
    ("Velocity", "Template, Input Type, Input Field, Format Type, Variable Name, $function.call"),
    ("Web Services", "Connection, Business Service, WSDL, Operation, Request Mapping, Response Mapping, Fault Group"),
    (
        "Field Rules",
        "Include, Exclude, Named Fields, Fields by Data Type, Prefix, Suffix, Pattern, Rename, Bulk Rename",
    ),
];

const OF_ALL: &str = "Name, Description, ID, LocaleID, ValidateExternalMetadata, LineageID, DataType, Length, Precision, Scale, CodePage, \
    IsSorted, SortKeyPosition, ComparisonFlags, Tracing Level, Cache Directory, Data Cache Size, Index Cache Size, Scope, Optional";

#[test]
fn each_vendor_property_works_or_has_a_reason_not_to() {
    let catalogue: Json = serde_json::from_str(&Folder::new().flumen(&["nodes", "--json"]).out).unwrap();
    let list = |value: &Json| value.as_array().unwrap().clone();
    for (name, properties) in PROPERTIES {
        let kinds: Vec<Json> =
            list(&catalogue).into_iter().filter(|kind| list(&kind["aliases"]).contains(&Json::from(*name))).collect();
        let [kind] = &kinds[..] else { panic!("{} kinds are called {name}", kinds.len()) };
        let working: Vec<Json> =
            list(&kind["properties"]).iter().flat_map(|property| list(&property["vendor_names"])).collect();
        let spared: Vec<Json> = list(&kind["not_needed"]).iter().map(|entry| entry["vendor_name"].clone()).collect();
        for property in properties.split(", ").chain(OF_ALL.split(", ")).map(Json::from) {
            assert!(working.contains(&property) != spared.contains(&property), "{name}: {property}");
        }
    }
}

/// Those that have no properties of their own in the list above.
const OTHERS: &str =
    "Data Conversion, Derived Column, Expression, Source, Target, Input, Output, Mapplet, DQS Cleansing, CDC Source";

#[test]
fn each_transformation_is_found_by_its_name_and_says_how_it_differs() {
    for name in OTHERS.split(", ").chain(PROPERTIES.iter().map(|(name, _)| *name)) {
        let kinds: Vec<_> = flumen::nodes::catalogue().iter().filter(|kind| kind.aliases.contains(&name)).collect();
        assert_eq!(kinds.len(), 1, "{name}");
    }
    for kind in flumen::nodes::catalogue() {
        assert_eq!(kind.difference().is_some(), !kind.aliases.is_empty(), "{}", kind.name);
    }
}

#[test]
fn a_vendors_name_in_a_package_says_which_kind_and_settings_it_is() {
    let problems = Folder::with(&[node("it", "Router", "")]).problems();
    assert_mentions(&problems, &["Did you mean \"conditional_split\"?", "For a Router, set all_matches = true."]);
}
