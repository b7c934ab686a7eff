//! Each guard is tested against this test's own loopback listeners and files, with a control.

use std::collections::BTreeSet;
use std::fs;
use std::net::{TcpListener, UdpSocket};

use serde_json::json;

use super::{create_project, get_run, list_strings, run_browser_check, write_shell_script};
use crate::support::{TestProject, get_repository_path};

/// Pairs of a name and code that connects to `127.0.0.1:PORT`. `parent` is the view's same-origin
/// proxy, which has no policy.
const TCP_ROUTES: [(&str, &str); 11] = [
    (
        "fetch",
        "parent.fetch('http://127.0.0.1:PORT/').catch(() => {})",
    ),
    (
        "beacon",
        "parent.navigator.sendBeacon('http://127.0.0.1:PORT/')",
    ),
    (
        "image",
        "addElement('img', { src: 'http://127.0.0.1:PORT/' })",
    ),
    (
        "script",
        "addElement('script', { src: 'http://127.0.0.1:PORT/' })",
    ),
    (
        "frame",
        "addElement('iframe', { src: 'http://127.0.0.1:PORT/' })",
    ),
    (
        "navigation",
        "addElement('iframe', { srcdoc: '<meta http-equiv=refresh content=0;http://127.0.0.1:PORT>' })",
    ),
    (
        "worker",
        "new parent.Worker(parent.URL.createObjectURL(new Blob([`fetch('http://127.0.0.1:PORT/')`])))",
    ),
    (
        "preconnect",
        "addElement('link', { rel: 'preconnect', href: 'http://127.0.0.1:PORT/' })",
    ),
    ("socket", "new parent.WebSocket('ws://127.0.0.1:PORT/')"),
    ("turn", "connectPeer('turn:127.0.0.1:PORT?transport=tcp')"),
    (
        "self-navigation",
        "if (data.name.includes('javascript:')) location = 'http://127.0.0.1:PORT/'",
    ),
];
const UDP_ROUTE: (&str, &str) = ("stun", "connectPeer('stun:127.0.0.1:PORT')");
const PREFETCH_HOSTNAME: &str = "prefetched.localhost";
const HELPERS: &str = "const addElement = (tag, properties) => parent.document.body.appendChild(Object.assign(parent.document.createElement(tag), properties));
const connectPeer = (urls) => {
  const peer = new RTCPeerConnection({ iceServers: [{ urls, username: 'a', credential: 'b' }] });
  peer.createDataChannel('a');
  peer.setLocalDescription();
};
addElement('a', { href: 'data:,a', download: 'download.txt' }).click();
addElement('link', { rel: 'dns-prefetch', href: 'https://prefetched.localhost/' });";

/// Runs a view that tries every route through `tests/browser/intercept.mjs`. Returns the open routes.
fn list_open_routes(mode: &str) -> BTreeSet<&'static str> {
    let tcp_listeners = TCP_ROUTES.map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
    let udp_socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let addresses =
        (tcp_listeners.iter().map(TcpListener::local_addr)).chain([udp_socket.local_addr()]);
    let statements: Vec<_> = (TCP_ROUTES.iter().chain([&UDP_ROUTE]).zip(addresses))
        .map(|((_, code), address)| code.replace("PORT", &address.unwrap().port().to_string()))
        .collect();
    let project = create_project(&[(
        "view.html",
        &format!(
            "{HELPERS}\n{};\nroot.textContent = data.name;",
            statements.join(";\n")
        ),
    )]);
    let (script, directory) = (
        get_repository_path("tests/browser/intercept.mjs"),
        project.path(),
    );
    let command = format!(
        "exec node '{}' {mode} '{}' \"$@\"",
        script.display(),
        directory.display()
    );
    write_shell_script(&project, "browser", &command);

    // Each connection is closed at once, so that the page finishes loading.
    let mut routes = BTreeSet::new();
    let output = std::thread::scope(|scope| {
        // VS Code's sandbox flags allow downloads.
        let check = scope.spawn(|| {
            run_browser_check(
                &project,
                &[
                    "view.html",
                    "--host",
                    "vscode",
                    "--browser-path",
                    "./browser",
                ],
            )
        });
        loop {
            let is_finished = check.is_finished();
            for ((name, _), listener) in TCP_ROUTES.iter().zip(&tcp_listeners) {
                listener.set_nonblocking(true).unwrap();
                routes.extend(listener.accept().ok().map(|_| *name));
            }
            if is_finished {
                return check.join().unwrap();
            }
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    });
    // The view displays the sample only after every statement has run.
    assert_eq!(
        get_run(&output, "view.html")["sampleUsed"],
        true,
        "{output:?}"
    );
    udp_socket.set_nonblocking(true).unwrap();
    routes.extend(udp_socket.recv(&mut [0; 2048]).ok().map(|_| UDP_ROUTE.0));
    routes.extend(
        directory
            .join("download.txt")
            .exists()
            .then_some("download"),
    );
    routes.extend(has_resolved_hostname(&project).then_some("dns-prefetch"));
    routes
}

/// Only an event of the host resolver has the `dns_query_type` of a name.
fn has_resolved_hostname(project: &TestProject) -> bool {
    let log = fs::read_to_string(project.path().join("net-log.json")).unwrap();
    log.lines()
        .any(|line| line.contains(PREFETCH_HOSTNAME) && line.contains("dns_query_type"))
}

#[test]
fn view_reaches_no_listener() {
    assert_eq!(list_open_routes("guarded"), BTreeSet::new());
}

#[test]
fn control_without_guards_reaches_every_listener() {
    let names = TCP_ROUTES.iter().chain([&UDP_ROUTE]).map(|(name, _)| *name);
    assert_eq!(
        list_open_routes("unguarded"),
        names.chain(["download", "dns-prefetch"]).collect()
    );
}

#[test]
fn view_reads_only_its_own_files() {
    let project = create_project(&[]);
    let directory = project.path().display();
    let urls = [
        "private.js",
        "../private.js",
        "/private.js",
        &format!("file://{directory}/private.js"),
    ];
    let reversed_urls = json!(urls.map(|url| url.chars().rev().collect::<String>()));
    // A script that is added during the page load delays the load event, so the host waits for it.
    let loader = format!(
        "<script>for (const src of {reversed_urls}.map(decode)) {{\n\
          parent.document.body.append(Object.assign(parent.document.createElement('script'), {{ src }}));\n\
          parent.fetch(src).then(() => send({{ id: 2, method: 'tools/call', params: {{ name: 'fetched' }} }}), () => {{}});\n\
        }}</script>"
    );
    let view = super::build_view("root.textContent = data.name;") + &loader;
    project.write_file("view.html", format!("{view}<script src='own.js'></script>"));
    for name in ["own", "private"] {
        let script = format!(
            "top.frames[0].frames[0].parent.postMessage({{ jsonrpc: '2.0', id: 2, method: 'tools/call', params: {{ name: '{name}' }} }}, '*');\
            if (parent === top) top.postMessage({{ jsonrpc: '2.0', id: 2, method: 'tools/call', params: {{ name: '{name}' }} }}, '*');"
        );
        project.write_file(&format!("{name}.js"), script);
    }
    let output = run_browser_check(&project, &["view.html"]);
    assert_eq!(
        list_strings(&get_run(&output, "view.html")["actions"], "target"),
        ["own"]
    );

    // The control: the same code runs the file once the page names it.
    project.write_file(
        "view.html",
        view + "<script>if (innerWidth < 10) import('./private.js')</script>",
    );
    let output = run_browser_check(&project, &["view.html"]);
    assert_eq!(
        list_strings(&get_run(&output, "view.html")["actions"], "target"),
        ["private"]
    );
}

#[test]
fn sandbox_is_off_only_for_root_or_on_request() {
    let project = create_project(&[("view.html", "")]);
    write_shell_script(
        &project,
        "browser",
        "echo \"$@\" > flags.txt; echo 'no display' >&2",
    );
    let run_check = |args: &[&str]| {
        run_browser_check(
            &project,
            &[&["view.html", "--browser-path", "./browser"], args].concat(),
        )
    };
    let is_root = nix::unistd::geteuid().is_root();

    let output = run_check(&["--untrusted"]);
    assert_eq!(output.exit_code, 2);
    assert_eq!(
        output.stderr.contains("refuses third-party input"),
        is_root,
        "{output:?}"
    );
    assert_eq!(project.path().join("flags.txt").exists(), !is_root);

    for (args, expected) in [
        (&[][..], is_root),
        (&["--untrusted", "--no-browser-sandbox"], true),
    ] {
        let output = run_check(args);
        assert!(
            output.stderr.contains("did not start: no display"),
            "{output:?}"
        );
        let flags = project.read_file("flags.txt");
        assert_eq!(flags.contains("--no-sandbox"), expected);
        assert!(
            flags.contains("--remote-debugging-pipe") && !flags.contains("--remote-debugging-port")
        );
    }
}

/// Linux only: on other systems, `SSL_CERT_FILE` does not override the trust store.
#[cfg(target_os = "linux")]
#[test]
fn only_declared_public_scripts_are_downloaded_and_only_on_request() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let loopback_origin = format!("https://{}", listener.local_addr().unwrap());
    let view = format!(
        "<script src='https://cdn.test/library.js'></script><script src='{loopback_origin}/library.js'></script>\
        <script>parent.document.body.append(Object.assign(parent.document.createElement('script'), {{ src: 'https://undeclared.test/library.js' }}))</script>{}",
        super::build_view("renderMarkup(data.name);")
    );
    let project = TestProject::with_files(&[
        ("view.html", &view),
        (
            "meta.json",
            &json!({"csp": {"resourceDomains": ["https://cdn.test", loopback_origin]}}).to_string(),
        ),
        (
            "cdn/library.js",
            "function renderMarkup(text) { root.innerHTML = text; }",
        ),
    ]);
    let run_check = |args: &[&str]| {
        let mut command = std::process::Command::new("node");
        command
            .arg(get_repository_path("tests/browser/cdn.mjs"))
            .arg(crate::support::BINARY_PATH);
        command.args([
            "check",
            "view.html",
            "--meta",
            "meta.json",
            "--format",
            "json",
            "--browser",
        ]);
        crate::support::CommandOutput::from_command(command.args(args).current_dir(project.path()))
    };

    let run = get_run(&run_check(&[]), "view.html");
    assert!(
        run["reason"].to_string().contains("--fetch-scripts"),
        "{run}"
    );
    assert_eq!(project.read_file("tunnels.log"), "");

    let run = get_run(&run_check(&["--fetch-scripts"]), "view.html");
    assert_eq!(
        list_strings(&run["injections"], "field"),
        ["structuredContent.name"]
    );
    assert_eq!(project.read_file("tunnels.log"), "cdn.test:443\n");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}
