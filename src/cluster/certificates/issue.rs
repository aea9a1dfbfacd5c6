//! Makes certificates, and decides when they are due.

use std::{ops::Range, time::Duration};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    PublicKeyData,
};
use time::OffsetDateTime;
use x509_parser::{certificate::X509Certificate, extensions::GeneralName, pem::parse_x509_pem};

/// A certificate begins this early, for API servers whose clocks are behind.
const SKEW: Duration = Duration::from_secs(3600);
/// How long a replaced CA stays trusted, for the replicas that still serve its certificate.
const OVERLAP: Duration = Duration::from_secs(3600);
const MAX_RETIRED: usize = 4;
const PEM_END: &str = "-----END CERTIFICATE-----\n";

/// The names and lifetimes of the certificates that Ringfence makes.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The host names and addresses that the serving certificate carries.
    pub names: Vec<String>,
    pub lifetime: Duration,
    pub ca_lifetime: Duration,
}

/// The contents of the Secret, in PEM.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Material {
    /// The signing CA, and then any that it has recently replaced.
    pub bundle: String,
    pub ca_key: String,
    pub certificate: String,
    pub key: String,
}

impl Material {
    pub fn new(policy: &Policy, now: OffsetDateTime) -> Result<Self, rcgen::Error> {
        let key = KeyPair::generate()?;
        // Two CAs in one bundle are easier to tell apart by name.
        let mut params =
            params(Vec::new(), &format!("ringfence-ca@{}", now.unix_timestamp()), now, policy.ca_lifetime)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let ca = Self { bundle: params.self_signed(&key)?.pem(), ca_key: key.serialize_pem(), ..Self::default() };
        ca.with_new_pair(policy, now)
    }

    pub fn signing_ca(&self) -> &str {
        self.cas().next().unwrap_or("")
    }

    fn cas(&self) -> impl Iterator<Item = &str> {
        self.bundle.split_inclusive(PEM_END)
    }

    fn with_new_pair(&self, policy: &Policy, now: OffsetDateTime) -> Result<Self, rcgen::Error> {
        let issuer = Issuer::from_ca_cert_pem(self.signing_ca(), KeyPair::from_pem(&self.ca_key)?)?;
        let key = KeyPair::generate()?;
        let mut params = params(policy.names.clone(), "ringfence", now, policy.lifetime)?;
        params.not_after =
            validity(self.signing_ca().as_bytes()).map_or(params.not_after, |ca| ca.end.min(params.not_after));
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        Ok(Self { certificate: params.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem(), ..self.clone() })
    }

    /// Whether the serving certificate is the CA's, and for the right names.
    fn is_serving_pair_right(&self, policy: &Policy) -> Option<bool> {
        inspect(self.signing_ca().as_bytes(), |ca| {
            inspect(self.certificate.as_bytes(), |certificate| {
                let names = certificate.subject_alternative_name().ok().flatten();
                let has = |name| names.iter().any(|it| it.value.general_names.contains(&GeneralName::DNSName(name)));
                certificate.verify_signature(Some(ca.public_key())).is_ok() && policy.names.iter().all(|name| has(name))
            })
        })?
    }
}

/// What the Secret should hold instead, and why, if anything is due. Each certificate is replaced
/// with a third of its life to go.
pub fn renew(
    stored: Option<&Material>,
    served: Option<&Material>,
    policy: &Policy,
    now: OffsetDateTime,
) -> Result<Option<(Material, &'static str)>, rcgen::Error> {
    let Some(stored) = stored.filter(|stored| is_fresh(stored.signing_ca(), &stored.ca_key, now)) else {
        let mut renewed = Material::new(policy, now)?;
        // Replicas go on serving the old CA's certificate until the API server trusts the new one.
        for ca in served.into_iter().chain(stored).flat_map(Material::cas) {
            let is_valid = validity(ca.as_bytes()).is_some_and(|validity| validity.contains(&now));
            if is_valid && ca.ends_with(PEM_END) && !renewed.bundle.contains(ca) && renewed.cas().count() <= MAX_RETIRED
            {
                renewed.bundle.push_str(ca);
            }
        }
        return Ok(Some((renewed, "the CA was missing, damaged or due")));
    };
    if !is_fresh(&stored.certificate, &stored.key, now) || stored.is_serving_pair_right(policy) != Some(true) {
        return Ok(Some((stored.with_new_pair(policy, now)?, "the serving certificate was damaged or due")));
    }
    let overlap = OVERLAP.min(policy.ca_lifetime / 3);
    let has_overlapped = validity(stored.signing_ca().as_bytes()).is_some_and(|ca| ca.start + SKEW + overlap < now);
    let retires = has_overlapped && stored.bundle != stored.signing_ca();
    Ok(retires
        .then(|| (Material { bundle: stored.signing_ca().into(), ..stored.clone() }, "a replaced CA has retired")))
}

pub fn validity(pem: &[u8]) -> Option<Range<OffsetDateTime>> {
    inspect(pem, |it| it.validity().not_before.to_datetime()..it.validity().not_after.to_datetime())
}

/// Whether this is the certificate's key, and more than a third of its life is left.
fn is_fresh(certificate: &str, key: &str, now: OffsetDateTime) -> bool {
    let is_its_key = |it: &X509Certificate<'_>| {
        KeyPair::from_pem(key).is_ok_and(|key| key.subject_public_key_info() == it.public_key().raw)
    };
    inspect(certificate.as_bytes(), is_its_key) == Some(true)
        && validity(certificate.as_bytes())
            .is_some_and(|it| it.contains(&now) && it.end - now > (it.end - it.start - SKEW) / 3)
}

fn inspect<T>(pem: &[u8], look: impl FnOnce(&X509Certificate<'_>) -> T) -> Option<T> {
    let (_, block) = parse_x509_pem(pem).ok()?;
    block.parse_x509().ok().map(|certificate| look(&certificate))
}

fn params(
    names: Vec<String>,
    subject: &str,
    now: OffsetDateTime,
    lifetime: Duration,
) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, subject);
    (params.not_before, params.not_after) = (now - SKEW, now + lifetime);
    Ok(params)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(86_400);

    fn policy() -> Policy {
        Policy { names: vec!["ringfence.ringfence-system.svc".into()], lifetime: 90 * DAY, ca_lifetime: 900 * DAY }
    }

    fn renewed(stored: &Material, now: OffsetDateTime) -> Option<Material> {
        renew(Some(stored), None, &policy(), now).unwrap().map(|(material, _)| material)
    }

    #[test]
    fn the_serving_pair_is_renewed_under_the_same_ca_with_a_third_of_its_life_left() {
        let now = OffsetDateTime::now_utc();
        let first = Material::new(&policy(), now).unwrap();
        assert!(renewed(&first, now + 59 * DAY).is_none());
        let second = renewed(&first, now + 61 * DAY).unwrap();
        assert_eq!(second.bundle, first.bundle);
        assert_ne!(second.key, first.key);
        assert!(renewed(&second, now + 61 * DAY).is_none());
    }

    #[test]
    fn a_new_ca_is_trusted_beside_the_old_one_for_an_hour() {
        let now = OffsetDateTime::now_utc();
        let first = Material::new(&policy(), now).unwrap();
        let later = now + 601 * DAY;
        let both = renewed(&first, later).unwrap();
        assert_eq!(both.bundle, [both.signing_ca(), first.signing_ca()].concat());
        assert!(renewed(&both, later + OVERLAP / 2).is_none());
        let one = renewed(&both, later + OVERLAP * 2).unwrap();
        assert_eq!((one.bundle.as_str(), &one.certificate), (both.signing_ca(), &both.certificate));
    }

    #[test]
    fn a_deleted_secret_keeps_trust_in_what_is_being_served() {
        let now = OffsetDateTime::now_utc();
        let served = Material::new(&policy(), now).unwrap();
        let (renewed, _) = renew(None, Some(&served), &policy(), now).unwrap().unwrap();
        assert!(renewed.bundle.ends_with(&served.bundle) && renewed.ca_key != served.ca_key);
    }

    #[test]
    fn whatever_is_damaged_or_foreign_is_replaced() {
        let now = OffsetDateTime::now_utc();
        let (good, other) = (Material::new(&policy(), now).unwrap(), Material::new(&policy(), now).unwrap());
        let misnamed = good.with_new_pair(&Policy { names: vec!["other.svc".into()], ..policy() }, now).unwrap();
        for (damaged, keeps_ca) in [
            (Material { key: other.key.clone(), ..good.clone() }, true),
            (Material { certificate: other.certificate.clone(), key: other.key.clone(), ..good.clone() }, true),
            (Material { certificate: "text".into(), ..good.clone() }, true),
            (misnamed, true),
            (Material { ca_key: other.ca_key.clone(), ..good.clone() }, false),
            (Material::default(), false),
        ] {
            let mended = renewed(&damaged, now).unwrap();
            assert_eq!(mended.ca_key == good.ca_key, keeps_ca);
            assert!(renewed(&mended, now).is_none());
        }
    }
}
