//! How a connection to PostgreSQL is encrypted.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::database::{Failure, Server, Tls, Tried};
use crate::paths;

/// Unless the package says otherwise, only a server on this computer is reached without proof of who it is.
pub fn chosen(server: &Server) -> Tls {
    let is_local = server.host == "localhost"
        || server.host.starts_with('/')
        || server.host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    server.tls.unwrap_or(if is_local && server.ca_file.is_none() { Tls::Off } else { Tls::Verify })
}

pub fn connector(server: &Server) -> Tried<(SslMode, MakeRustlsConnect)> {
    #[allow(deprecated, reason = "Polars builds ring already, and the other provider would be a second library in C")]
    let (provider, tls) = (Arc::new(crypto::ring::default_provider()), chosen(server));
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| Failure::new(error.to_string()))?;
    let builder = match tls {
        Tls::Verify => builder.with_root_certificates(roots(server)?),
        _ => builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyCertificate(provider.signature_verification_algorithms))),
    };
    let mode = if tls == Tls::Off { SslMode::Disable } else { SslMode::Require };
    Ok((mode, MakeRustlsConnect::new(builder.with_no_client_auth())))
}

fn roots(server: &Server) -> Tried<RootCertStore> {
    let certificates = match &server.ca_file {
        Some(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|error| Failure::new(format!("cannot read {}: {error}", paths::name(file))))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Ok(roots)
}

#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_computer_is_reached_unverified() {
        let of = |host: &str| {
            chosen(&Server { host: host.into(), port: 1, database: String::new(), tls: None, ca_file: None })
        };
        assert_eq!(["localhost", "127.0.0.1", "::1", "/run/postgresql"].map(of), [Tls::Off; 4]);
        assert_eq!(["db.example.com", "localhost.example.com", "192.0.2.1"].map(of), [Tls::Verify; 3]);
    }
}
