use crate::masking::substitutes::List;
use crate::nodes::prelude::*;
use crate::nodes::support::matching::KeyPair;
use crate::nodes::support::secret::Secret;

/// Replaces values by others that look real and tell nothing. With a secret, the same value always gives the same result,
/// so that masked tables still join. Without one, each run masks differently.
#[derive(Deserialize, JsonSchema)]
pub struct DataMasking {
    #[serde(flatten)]
    pub secret: Secret,
    /// The columns to mask. NULL and empty text stay as they are.
    #[schemars(title = "Mask", extend("vendor" = ["Masking Rules", "Mask Rule Parameter"]))]
    pub columns: Vec<Mask>,
    /// What happens to a value that does not fit its technique. It never goes on as it is: in `errors`, all masked columns are NULL.
    #[serde(default)]
    #[schemars(title = "If a value does not fit", extend("vendor" = ["ErrorRowDisposition"]))]
    pub on_error: Disposition,
    /// A file that remembers the unique substitutes, so that other tables and later runs get the same. It holds only keyed digests.
    #[schemars(extend("vendor" = ["Storage Connection", "Storage Table"], "advanced" = true, "placeholder" = "None"))]
    pub pairs_file: Option<FileToKeep>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Technique {
    /// Another text, number or date of the same shape. No two values give the same, so that keys stay keys. It needs a secret.
    #[default]
    Key,
    /// A random value of the same shape, in a range, or near the value.
    Random,
    /// A value from a built-in list, or from your own dictionary.
    Substitution,
    /// Another column of the dictionary row that a substitution above has chosen, so that city and postcode agree.
    Dependent,
    /// Random letters at example.com, or an address made of masked names.
    #[schemars(title = "E-mail")]
    Email,
    /// Other digits in the same layout.
    Phone,
    /// Another number of the same layout that passes Luhn's check.
    CreditCard,
    /// Another IPv4 or IPv6 address.
    #[schemars(title = "IP address")]
    IpAddress,
    /// A US social security number that was never issued. Two values can give the same: use `key` for a column that joins.
    #[schemars(title = "SSN (US)")]
    Ssn,
    /// A Canadian social insurance number that passes Luhn's check.
    #[schemars(title = "SIN (Canada)")]
    Sin,
    /// A page at example.com.
    #[schemars(title = "URL")]
    Url,
    /// NULL.
    #[schemars(title = "Make NULL")]
    Nullify,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
pub struct Mask {
    /// The column to mask.
    pub column: ColumnName,
    /// How to mask it.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Masking Technique"]))]
    pub technique: Technique,
    /// The built-in list to take values from.
    #[schemars(extend("own_line" = true, "when" = ["technique", "substitution"], "placeholder" = "None: a dictionary"))]
    pub list: Option<List>,
    /// The dictionary's column to take values from, or the domains of e-mail addresses.
    #[schemars(extend(
        "of" = "second", "vendor" = ["Dictionary", "Dictionary Column", "Dependent Output Column", "Domain Dictionary"], "own_line" = true,
        "when" = ["technique", "substitution", "dependent", "email"]
    ))]
    pub dictionary: Option<ColumnName>,
    /// The substituted column above whose dictionary row is taken.
    #[schemars(extend("vendor" = ["Dependent Column"], "own_line" = true, "when" = ["technique", "dependent"]))]
    pub follows: Option<ColumnName>,
    /// Only dictionary rows that are equal to the row in these columns are taken.
    #[serde(default)]
    #[schemars(title = "Only rows where", extend("vendor" = ["Lookup Input Column", "Lookup Dictionary Column"], "advanced" = true, "when" = ["technique", "substitution"]))]
    pub matching: Vec<KeyPair>,
    /// Different values get different substitutes. The run fails if there are too few.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Unique Substitution"], "own_line" = true, "when" = ["technique", "substitution"]))]
    pub unique: bool,
    /// The lowest result, or for text the shortest length.
    #[schemars(title = "From", extend("vendor" = ["Minimum Range", "Minimum Length"], "own_line" = true, "when" = ["technique", "random"], "placeholder" = "The same shape"))]
    pub min: Option<Literal>,
    /// The highest result, or for text the longest length.
    #[schemars(title = "To", extend("vendor" = ["Maximum Range", "Maximum Length"], "own_line" = true, "when" = ["technique", "random"], "placeholder" = "The same shape"))]
    pub max: Option<Literal>,
    /// How far a number or date moves at most, such as `50`, `"10%"` or `"30 days"`.
    #[schemars(title = "Or blur by", extend("vendor" = ["Blurring", "Blurring Unit", "Low Bound"], "own_line" = true, "when" = ["technique", "random"], "placeholder" = "Such as 10% or 30 days"))]
    pub blur: Option<Literal>,
    /// How far it moves upwards, if that differs.
    #[schemars(extend("vendor" = ["High Bound"], "advanced" = true, "when" = ["technique", "random"], "placeholder" = "As far as downwards"))]
    pub blur_up: Option<Literal>,
    /// For text, a letter for each position: `A` letter, `D` digit, `N` either, `X` anything, `+` keep, and last `R` for
    /// anything in the rest. What lies beyond the format is masked too.
    #[schemars(extend("vendor" = ["Mask Format"], "advanced" = true, "when" = ["technique", "key", "random"], "placeholder" = "Such as DD+AA"))]
    pub format: Option<String>,
    /// Only these characters of a text are masked.
    #[schemars(extend("vendor" = ["Source String Characters"], "advanced" = true, "when" = ["technique", "key", "random"], "placeholder" = "Letters and digits"))]
    pub mask_only: Option<String>,
    /// These characters stay.
    #[schemars(extend("advanced" = true, "when" = ["technique", "key", "random"], "placeholder" = "None"))]
    pub mask_except: Option<String>,
    /// Only these characters take the place of others.
    #[schemars(extend("vendor" = ["Result String Replacement Characters"], "advanced" = true, "when" = ["technique", "random"], "placeholder" = "Any"))]
    pub use_only: Option<String>,
    /// These characters never do.
    #[schemars(extend("advanced" = true, "when" = ["technique", "random"], "placeholder" = "None"))]
    pub use_except: Option<String>,
    /// Keeps a card's first six digits, an address's private network or class, or a URL's scheme.
    #[serde(default)]
    #[schemars(title = "Keep the issuer, network or scheme", extend("vendor" = ["Keep Issuer"], "own_line" = true, "when" = ["technique", "credit_card", "ip_address", "url"]))]
    pub keep_prefix: bool,
    /// Up to six digits that each result starts with.
    #[schemars(extend("vendor" = ["Replace Card", "Start Digit"], "advanced" = true, "when" = ["technique", "credit_card", "sin"], "placeholder" = "Any"))]
    pub starts_with: Option<Literal>,
    /// What follows the @.
    #[schemars(extend("vendor" = ["Domain Name"], "advanced" = true, "when" = ["technique", "email"], "placeholder" = "example.com"))]
    pub email_domain: Option<String>,
    /// Masked columns above, such as the first and last name, to make the address of. Eight digits follow them.
    #[serde(default)]
    #[schemars(title = "Made of", extend("vendor" = ["First Name", "Last Name"], "advanced" = true, "when" = ["technique", "email"]))]
    pub names: Vec<ColumnName>,
    /// What stands between those names.
    #[serde(default = "dot")]
    #[schemars(extend("vendor" = ["Delimiter"], "advanced" = true, "when" = ["technique", "email"]))]
    pub delimiter: String,
    /// The most letters to take of each name.
    #[schemars(extend("vendor" = ["First Name Length", "Last Name Length"], "advanced" = true, "when" = ["technique", "email"], "placeholder" = "All"))]
    pub name_length: Option<u32>,
    /// Whether the same value always gives the same result. If this is not set, it does with every technique but `random`.
    #[schemars(extend("vendor" = ["Repeatable"], "advanced" = true, "placeholder" = "With a secret, unless random"))]
    pub repeatable: Option<bool>,
    /// Columns with different domains mask the same value differently, so that they cannot be joined.
    #[serde(default)]
    #[schemars(extend("advanced" = true, "placeholder" = "The one that all share"))]
    pub domain: String,
}

default_texts!(dot: String = ".");
