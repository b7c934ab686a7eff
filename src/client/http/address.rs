//! Classifies network addresses, so that a server cannot direct requests into a more private network.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;
use url::{Host, Url};

/// Ordered from the most private to the most public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AddressScope {
    Loopback,
    LinkLocal,
    Private,
    Public,
}

impl AddressScope {
    pub fn from_address(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => match address.octets() {
                [0 | 127, ..] => Self::Loopback,
                _ if address.is_link_local() => Self::LinkLocal,
                // Carrier-grade NAT, protocol assignments, and multicast or reserved.
                [100, 64..128, ..] | [192, 0, 0, _] | [224..=255, ..] => Self::Private,
                _ if address.is_private() => Self::Private,
                _ => Self::Public,
            },
            IpAddr::V6(address) => Self::from_ipv6_address(address),
        }
    }

    fn from_ipv6_address(address: Ipv6Addr) -> Self {
        match address.segments() {
            // IPv4-compatible, which includes `::` and `::1`, and NAT64.
            [0, 0, 0, 0, 0, 0, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                Self::from_address(Ipv4Addr::from_bits(address.to_bits() as u32).into())
            }
            _ if address.is_unicast_link_local() => Self::LinkLocal,
            // Unique local, site-local and multicast.
            [0xfc00..=0xffff, ..] => Self::Private,
            _ => Self::Public,
        }
    }

    /// Returns `None` if the host of `url` is a name that needs a DNS lookup.
    pub fn from_literal_host(url: &Url) -> Option<Self> {
        match url.host()? {
            Host::Domain(name) => {
                let top_level_label = name.trim_end_matches('.').rsplit('.').next();
                (top_level_label == Some("localhost")).then_some(Self::Loopback)
            }
            Host::Ipv4(address) => Some(Self::from_address(address.into())),
            Host::Ipv6(address) => Some(Self::from_address(address.into())),
        }
    }

    /// Returns the scope of each address of `url`. Empty if its host does not resolve.
    pub fn resolve_host(url: &Url) -> Vec<Self> {
        if let Some(scope) = Self::from_literal_host(url) {
            return vec![scope];
        }
        let addresses = url.socket_addrs(|| None).unwrap_or_default();
        addresses
            .iter()
            .map(|address| Self::from_address(address.ip()))
            .collect()
    }

    /// Checks that a server in scope `self` may refer the client to addresses in `scopes`.
    pub fn check_referral(self, scopes: impl IntoIterator<Item = Self>) -> io::Result<()> {
        let name = match scopes.into_iter().filter(|scope| *scope < self).min() {
            None => return Ok(()),
            Some(Self::Loopback) => "loopback",
            Some(Self::LinkLocal) => "link-local",
            Some(_) => "private",
        };
        Err(io::Error::other(format!(
            "it has a {name} address, and the referring server does not"
        )))
    }
}

/// Checks the addresses that a connection will use, which may differ from those of an earlier lookup.
#[derive(Debug)]
pub struct ScopedResolver {
    pub server_scope: AddressScope,
}

impl Resolver for ScopedResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        // The user's own proxy may have any address.
        if config.proxy().is_none_or(|proxy| proxy.uri() != uri) {
            let scopes = addresses
                .iter()
                .map(|address| AddressScope::from_address(address.ip()));
            self.server_scope.check_referral(scopes)?;
        }
        Ok(addresses)
    }
}

#[cfg(test)]
mod tests {
    use super::AddressScope::{LinkLocal, Loopback, Private, Public};
    use super::*;

    #[test]
    fn classifies_literal_hosts() {
        for (hosts, expected) in [
            (
                "127.0.0.2 0.0.0.0 2130706433 [::1] [::] [::ffff:127.0.0.1] a.localhost.",
                Some(Loopback),
            ),
            (
                "169.254.1.1 [fe80::1] [64:ff9b::169.254.1.1]",
                Some(LinkLocal),
            ),
            (
                "10.0.0.1 172.31.0.1 192.168.0.1 100.64.0.1 [fd00::1] [::ffff:10.0.0.1]",
                Some(Private),
            ),
            (
                "203.0.113.1 172.32.0.1 100.128.0.1 [2001:db8::1]",
                Some(Public),
            ),
            ("notes.example localhost.example", None),
        ] {
            for host in hosts.split(' ') {
                let url = Url::parse(&format!("https://{host}")).unwrap();
                assert_eq!(AddressScope::from_literal_host(&url), expected, "{host}");
            }
        }
    }

    #[test]
    fn rejects_referral_to_more_private_scope() {
        assert!(Public.check_referral([Public, Private]).is_err());
        assert!(Private.check_referral([LinkLocal]).is_err());
        assert!(Private.check_referral([Private, Public]).is_ok());
        assert!(Loopback.check_referral([Loopback]).is_ok());
    }

    #[test]
    fn checks_resolved_address() {
        let config = Config::builder().proxy(None).build();
        let resolve = |server_scope| {
            let uri = Uri::from_static("https://localhost");
            ScopedResolver { server_scope }.resolve(&uri, &config, NextTimeout::default())
        };
        assert!(resolve(Loopback).is_ok());
        assert!(
            resolve(Public)
                .unwrap_err()
                .to_string()
                .contains("loopback address")
        );
    }
}
