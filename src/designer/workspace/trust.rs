//! What the open package may reach, and the passwords and secrets that it needs for that.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Workspace;
use crate::database::Passwords;
use crate::designer::password::Credential;
use crate::diagnostic::Diagnostic;
use crate::engine::{Connection, Session};
use crate::nodes::Reach;
use crate::nodes::support::secret::{is_variable, secret_identity, secret_in};

impl Workspace {
    /// What the package does that it may not do yet.
    pub fn untrusted(&self) -> Option<&'static str> {
        let plan = self.unfolded();
        let reaches = |reach| plan.nodes.values().any(|planned| planned.reach() == Some(reach));
        match () {
            _ if self.worker.session.trusted => None,
            _ if reaches(Reach::Program) => Some("This package starts programs. None is started until you trust it."),
            _ if reaches(Reach::Service) => {
                Some("This package calls other computers. None is called until you trust it.")
            }
            _ if !plan.connections.is_empty() => {
                Some("This package connects to databases. They are not touched until you trust it.")
            }
            _ => plan
                .names_network_path()
                .then_some("This package names files on the network. They are not touched until you trust it."),
        }
    }

    pub fn waits_for_trust(&self) -> bool {
        self.untrusted().is_some()
    }

    /// One of this level, or else of any.
    pub fn connection(&self, name: &str) -> Option<&Connection> {
        self.plan.connections.get(name).or_else(|| self.unfolded().connections.get(name))
    }

    pub fn trust(&mut self, trusted: bool) {
        self.renew_session(trusted, self.worker.session.passwords.clone());
    }

    pub fn set_password(&mut self, credential: &Credential, password: String) {
        let mut passwords = self.worker.session.passwords.clone();
        let identity = match credential {
            Credential::Password(connection) => self.connection(connection).map(|own| own.address.identity()),
            Credential::Secret(variable) => Some(secret_identity(variable)),
        };
        passwords.extend(identity.map(|identity| (identity, password)));
        self.renew_session(self.worker.session.trusted, passwords);
    }

    fn renew_session(&mut self, trusted: bool, passwords: Passwords) {
        let freezer = self.worker.session.freezer.clone();
        self.worker.settling = Default::default();
        self.worker.session = Arc::new(Session { trusted, passwords, freezer, ..Session::for_designing() });
        self.refresh();
    }

    /// The first that the package needs and lacks.
    pub fn missing_credential(&self) -> Option<Credential> {
        let password = self
            .unfolded()
            .missing_passwords(&self.worker.session)
            .next()
            .map(|(name, _)| Credential::Password(name.to_owned()));
        let secrets =
            self.unfolded().working().filter_map(|planned| planned.step.as_ref()).flat_map(|step| step.secrets());
        let mut lacking = secrets
            .filter(|variable| is_variable(variable) && secret_in(variable, &self.worker.session.passwords).is_none());
        password.or_else(|| Some(Credential::Secret(lacking.next()?.to_owned())))
    }

    /// The environment variables that a run takes its passwords and secrets from.
    pub fn secret_variables(&self) -> Vec<String> {
        let plan = self.unfolded();
        let used = plan.working().filter_map(|planned| plan.connections.get(planned.database()?.connection));
        // What stands in place of a variable's name may be the password itself.
        let sound = used.filter(|own| !own.problems.iter().any(Diagnostic::is_error));
        let secrets = plan.working().filter_map(|planned| planned.step.as_ref()).flat_map(|step| step.secrets());
        let all = sound.filter_map(|own| own.address.password_env.as_deref()).chain(secrets);
        all.filter(|name| is_variable(name)).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
    }
}
