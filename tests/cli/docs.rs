//! The manual's console examples are real, its links lead somewhere, and its index is complete.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

#[test]
fn console_examples_give_the_output_shown() {
    trycmd::TestCases::new()
        .case("README.md")
        .case("docs/**/*.md");
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let roots = ["README.md", "CHANGELOG.md", "docs", "tests/data"];
    let mut broken = Vec::new();
    for page in roots.iter().flat_map(|root| pages(Path::new(root))) {
        for (target, anchor) in links(&page) {
            if !target.exists() || !(anchor.is_empty() || anchors(&target).contains(&anchor)) {
                broken.push(format!("{}: {}#{anchor}", page.display(), target.display()));
            }
        }
    }
    assert!(broken.is_empty(), "broken links: {broken:#?}");
}

#[test]
fn the_index_names_every_page() {
    let index = Path::new("docs/README.md");
    let named = Vec::from_iter(links(index).into_iter().map(|(target, _)| target));
    let mut unnamed = pages(Path::new("docs"));
    assert!(unnamed.len() > 20);
    unnamed.retain(|page| page.as_path() != index && !named.contains(page));
    assert!(unnamed.is_empty(), "not in the index: {unnamed:#?}");
}

/// The Markdown files at or under `path`.
fn pages(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        Vec::from_iter(entries.flat_map(|entry| pages(&entry.unwrap().path())))
    } else if path.extension().is_some_and(|end| end == "md") {
        vec![path.to_path_buf()]
    } else {
        Vec::new()
    }
}

/// The text of a page without its code blocks, where `#` starts a comment and not a heading.
fn prose(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    text.split("\n```").step_by(2).collect()
}

/// The file and the anchor, which may be empty, of each link on a page that is not a URL.
fn links(page: &Path) -> Vec<(PathBuf, String)> {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let text = prose(page);
    let mut links = Vec::new();
    for found in link.captures_iter(&text) {
        let target = if found[1].is_empty() {
            page.to_path_buf()
        } else {
            page.with_file_name(&found[1])
        };
        let anchor = found.get(2).map_or("", |anchor| anchor.as_str());
        links.push((target, anchor.to_owned()));
    }
    links
}

/// The anchors that GitHub gives to the headings of a page.
fn anchors(page: &Path) -> Vec<String> {
    let text = prose(page);
    let headings = text.lines().filter(|line| line.starts_with('#'));
    Vec::from_iter(headings.map(|line| {
        let mut anchor = line.trim_start_matches('#').trim().to_lowercase();
        anchor.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
        anchor.replace(' ', "-")
    }))
}
