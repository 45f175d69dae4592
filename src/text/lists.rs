//! The lists under `assets/words`. Each line holds a standard form, and then its other spellings.

use std::collections::HashMap;
use std::sync::LazyLock;

pub struct WordList(HashMap<String, Vec<&'static str>>);

macro_rules! lists {
    ($($name:ident = $file:literal;)*) => {$(
        pub static $name: LazyLock<WordList> =
            LazyLock::new(|| WordList::new(include_str!(concat!("../../assets/words/", $file, ".txt"))));
    )*};
}

lists! {
    ADDRESS_WORDS = "address-words";
    COMPANY_WORDS = "company-words";
    COUNTRIES = "countries";
    LEGAL_FORMS = "legal-forms";
    NICKNAMES = "nicknames";
    PARTICLES = "particles";
    PLURALS = "plurals";
    STREET_TYPES = "street-types";
    SUFFIXES = "suffixes";
    TITLES = "titles";
    UNITS = "units";
}

impl WordList {
    fn new(text: &'static str) -> Self {
        let mut standards = HashMap::<_, Vec<_>>::new();
        for words in text.lines().map(str::split_whitespace) {
            words
                .clone()
                .for_each(|word| standards.entry(word.to_lowercase()).or_default().extend(words.clone().next()));
        }
        Self(standards)
    }

    /// What a word in small letters can stand for.
    pub fn meanings(&self, word: &str) -> &[&'static str] {
        self.0.get(word).map_or(&[], Vec::as_slice)
    }

    /// The standard form of a word in any case, with or without its dots.
    pub fn standard(&self, word: &str) -> Option<&'static str> {
        self.meanings(&word.to_lowercase().replace('.', "")).first().copied()
    }
}
