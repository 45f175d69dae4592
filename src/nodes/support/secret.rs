//! A secret that keys a node, which the package only names.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::nodes::Context;
use crate::package::Diagnostic;

const PROPERTY: &str = "secret_env";
const SHORT: usize = 16;

#[derive(Deserialize, JsonSchema)]
pub struct Secret {
    /// The environment variable that holds the secret. With the same secret, the same value gives the same result in
    /// every table and run. A package never holds the secret itself.
    #[schemars(title = "Secret variable", extend("vendor" = ["Seed"], "editor" = "secret", "placeholder" = "Such as MASK_SECRET"))]
    pub secret_env: Option<String>,
}

/// What a secret that was typed in the designer goes by among the passwords.
pub fn secret_identity(variable: &str) -> String {
    format!("secret {variable}")
}

pub fn is_variable(name: &str) -> bool {
    !name.starts_with(|first: char| first.is_ascii_digit())
        && name.chars().all(|sign| sign.is_ascii_alphanumeric() || sign == '_')
}

pub fn secret_in(variable: &str, typed: &crate::database::Passwords) -> Option<Vec<u8>> {
    let own = typed.get(&secret_identity(variable)).cloned().map(String::into_bytes);
    own.or_else(|| Some(std::env::var_os(variable)?.into_encoded_bytes())).filter(|secret| !secret.is_empty())
}

impl Secret {
    /// With none named, one that serves only this once. One that is named but not set stops all but a check.
    pub fn bytes(&self, context: &mut Context) -> Vec<u8> {
        let fresh = || [uuid::Uuid::new_v4(), uuid::Uuid::new_v4()].map(uuid::Uuid::into_bytes).concat();
        let Some(variable) = &self.secret_env else { return fresh() };
        let secret = is_variable(variable).then(|| secret_in(variable, context.around.passwords));
        let missing = format!("The secret is not set here. Set the environment variable {variable}.");
        let problem = match &secret {
            None => Some(Diagnostic::error("This is the name of an environment variable, not the secret.")),
            Some(None) if context.is_check() => Some(Diagnostic::warning(missing)),
            Some(None) => Some(Diagnostic::error(missing)),
            Some(Some(own)) => (own.len() < SHORT).then(|| {
                Diagnostic::warning(format!(
                    "The secret is so short that it could be guessed. Use {SHORT} or more random characters."
                ))
            }),
        };
        problem.into_iter().for_each(|problem| context.report(problem.at(PROPERTY)));
        secret.flatten().unwrap_or_else(fresh)
    }

    /// Reports it if none is named. `what` needs one.
    pub fn require(&self, context: &mut Context, what: &str) {
        if self.secret_env.is_none() {
            context.refuse(PROPERTY, format!("{what} needs a secret. Name the environment variable that holds it."));
        }
    }
}
