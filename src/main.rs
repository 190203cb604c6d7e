#![allow(dead_code, unused_imports)]
mod catalog;
mod plan;

fn main() {
    let catalog = catalog::Catalog::default();
    let rows = catalog.names().into_iter().filter_map(|name| {
        let mut json = catalog::to_json(catalog.get(name)?);
        json["type"] = name.into();
        Some(json)
    });
    println!("{}", serde_json::Value::Array(rows.collect()));
}
