//! Each way to install runs the main job.

use sqtt_tests::assert_has;

use crate::user::User;

/// Other tests are using the build, so `make` must not touch it.
const MAKE: &str = r#"make -s -C "$CHECKOUT" --assume-old=build"#;

#[test]
fn make_install_fills_a_prefix() {
    let user = User::new();
    user.run(&format!("{MAKE} install DESTDIR=$PWD PREFIX=/prefix"));
    user.check_main_job("$(sqtt-markers flags)");
    let complete = ". prefix/share/bash-completion/completions/sqtt-markers
        COMP_WORDS=(sqtt-markers flags --fun) COMP_CWORD=2
        $(complete -p sqtt-markers | grep -o '_sqtt[^ ]*') sqtt-markers --fun flags; echo ${COMPREPLY[*]}";
    assert_eq!(user.run(complete), "--functions\n");
    assert_has(&user.run("cat prefix/share/man/man1/sqtt-markers{,-cost}.1"), &[".TH sqtt-markers 1", r"\-\-deny"]);
}

#[test]
fn the_package_works_wherever_it_is_unpacked() {
    let user = User::new();
    user.run(&format!(r#"mkdir prefix; tar -xf "$CHECKOUT/$({MAKE} dist)" -C prefix --strip-components=1"#));
    user.check_main_job("$(sqtt-markers flags)");
}

#[test]
fn the_plugin_works_when_copied_alone() {
    let user = User::installed();
    user.run("mv prefix/lib/libsqttpass.so .");
    user.check_main_job("-Iprefix/include -DSQTT_ENABLED=1 -fpass-plugin=./libsqttpass.so");
}

#[test]
#[ignore = "needs mount namespaces"]
fn in_a_system_prefix_the_plugin_needs_no_path() {
    let user = User::new();
    // The mounts keep the machine's own /usr/local and loader cache unchanged.
    let script = format!(
        r#"mount -t tmpfs none layers
        for folder in /usr/local /etc /var/cache; do
            mkdir -p layers$folder/{{upper,work}}
            mount -t overlay none -o "lowerdir=$folder,upperdir=layers$folder/upper,workdir=layers$folder/work" $folder
        done
        {MAKE} install
        SQTT_IDS_FILE=app.json hipcc -DSQTT_ENABLED=1 -fpass-plugin=libsqttpass.so marker.hip -o app
        /usr/local/bin/sqtt-markers list-ids app.json"#
    );
    user.save("script", &script);
    assert_has(&user.run("mkdir layers; unshare --map-root-user --mount bash -e script"), &["compress_highlights"]);
}

#[test]
#[ignore = "builds the command and the plugin again"]
fn cargo_install_and_setup_need_no_checkout() {
    let user = User::new();
    user.run_rust_build(
        r#"git init -q repository
        git -C "$CHECKOUT" ls-files -z --cached --others --exclude-standard |
            tar -c -C "$CHECKOUT" --null --ignore-failed-read -T - | tar -x -C repository
        git -C repository add .; git -C repository -c user.name=test -c user.email=test@localhost commit -qm test
        # A home of its own for cargo's clone, so that the clone can be deleted.
        mkdir cargo; for kept in "${CARGO_HOME:-$HOME/.cargo}"/{registry,config.toml}; do ln -s "$kept" cargo; done
        CARGO_HOME=$PWD/cargo cargo install --locked --git "file://$PWD/repository" sqtt-markers \
            --root prefix --target-dir "$BUILD/command"
        rm -rf repository cargo"#,
    );
    assert_has(&user.fail("sqtt-markers flags"), &["no plugin for", "sqtt-markers setup"]);
    assert_has(&user.run_rust_build(r#"sqtt-markers setup --build-dir "$BUILD""#), &["data/sqtt-markers/llvm-"]);
    user.check_main_job("$(sqtt-markers flags)");
    assert_has(&user.run("sqtt-markers doctor; ls data/cmake/sqtt-markers data/man/man1"), &["ok       ROCTx"]);
}
