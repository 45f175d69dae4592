//! Every colour, font and size, named by its role.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use egui::{
    Color32, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, Shadow, Stroke, TextStyle, Theme, vec2,
};

use super::fonts::SystemFonts;
use crate::diagnostic::Severity;
use crate::expression::assist::Piece;
use crate::lineage::Side;
use crate::nodes::{Group, Kind};
use crate::values::Type;

pub use egui_phosphor::regular as icon;

pub const ROW_HEIGHT: f32 = 26.0;
pub const RADIUS: u8 = 6;

pub struct Colors {
    pub panel: Color32,
    pub canvas: Color32,
    pub card: Color32,
    pub field: Color32,
    pub stripe: Color32,
    pub hover: Color32,
    pub border: Color32,
    pub wire: Color32,
    pub text: Color32,
    pub muted: Color32,
    pub accent: Color32,
    pub on_accent: Color32,
    pub chosen: Color32,
    pub error: Color32,
    pub warning: Color32,
    pub success: Color32,
    pub note: Color32,
    groups: [Color32; 17],
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const LIGHT: Colors = Colors {
    panel: rgb(0xffffff),
    canvas: rgb(0xf2f4f7),
    card: rgb(0xffffff),
    field: rgb(0xffffff),
    stripe: rgb(0xf6f8fa),
    hover: rgb(0xeaeef3),
    border: rgb(0xd5dae1),
    wire: rgb(0x8c97a6),
    text: rgb(0x1b2430),
    muted: rgb(0x5f6b7a),
    accent: rgb(0x1f6fd6),
    on_accent: rgb(0xffffff),
    chosen: rgb(0xd8e7fb),
    error: rgb(0xc92f36),
    warning: rgb(0xa36200),
    success: rgb(0x1a7f45),
    note: rgb(0xfff6cf),
    groups: [
        rgb(0x13875a),
        rgb(0x0c7f92),
        rgb(0x1f6fd6),
        rgb(0x7a4fd0),
        rgb(0xc4620c),
        rgb(0xc03a7e),
        rgb(0x8a6d00),
        rgb(0x52607a),
        rgb(0x9c4a2f),
        rgb(0x4f7d16),
        rgb(0x9a35b0),
        rgb(0x0e7c6b),
        rgb(0x5b55c9),
        rgb(0x0b6fa4),
        rgb(0xa23bb0),
        rgb(0x6b6f1a),
        rgb(0xb3472b),
    ],
};

const DARK: Colors = Colors {
    panel: rgb(0x1d2128),
    canvas: rgb(0x14171c),
    card: rgb(0x262b34),
    field: rgb(0x161a20),
    stripe: rgb(0x22272f),
    hover: rgb(0x303743),
    border: rgb(0x39414d),
    wire: rgb(0x738094),
    text: rgb(0xe3e7ed),
    muted: rgb(0x9aa5b4),
    accent: rgb(0x5da2f7),
    on_accent: rgb(0x0c1624),
    chosen: rgb(0x26426a),
    error: rgb(0xff7d80),
    warning: rgb(0xeab04f),
    success: rgb(0x5ccb8b),
    note: rgb(0x3b3620),
    groups: [
        rgb(0x4cc494),
        rgb(0x4cc3d6),
        rgb(0x5da2f7),
        rgb(0xad8ef5),
        rgb(0xf0a050),
        rgb(0xf07fb6),
        rgb(0xd9c04f),
        rgb(0xa5b4d0),
        rgb(0xe8957a),
        rgb(0xa3d165),
        rgb(0xdb8cec),
        rgb(0x55d0bb),
        rgb(0x9d99f2),
        rgb(0x62bdf0),
        rgb(0xdc8ee8),
        rgb(0xc5ca66),
        rgb(0xf2937a),
    ],
};

impl Colors {
    pub fn of(ui: &egui::Ui) -> &'static Self {
        if ui.visuals().dark_mode { &DARK } else { &LIGHT }
    }

    /// The icon and colour of a kind, or of a kind that is not known.
    pub fn badge(&self, kind: Option<&Kind>) -> (&'static str, Color32) {
        (kind_icon(kind), kind.map_or(self.muted, |kind| self.group(kind.group)))
    }

    pub fn group(&self, group: Group) -> Color32 {
        self.groups[group as usize]
    }

    /// The colour of a piece of an expression.
    pub fn code(&self, piece: Piece) -> Color32 {
        let [green, teal, blue, violet, orange, pink, ..] = self.groups;
        match piece {
            Piece::Column => teal,
            Piece::Parameter => green,
            Piece::Function => blue,
            Piece::Keyword => violet,
            Piece::Number => pink,
            Piece::Text => orange,
            Piece::Comment => self.muted,
            Piece::Sign => self.text,
        }
    }

    pub fn to_do(&self, is_manual: bool) -> (&'static str, Color32) {
        if is_manual { (icon::WRENCH, self.error) } else { (icon::FLAG, self.warning) }
    }

    /// The icon and colour of a part of a column's lineage.
    pub fn side(&self, side: Side) -> (&'static str, Color32) {
        let [_, _, _, violet, orange, ..] = self.groups;
        match side {
            Side::Upstream => (icon::ARROW_BEND_DOWN_RIGHT, violet),
            Side::Chosen => (icon::TARGET, self.accent),
            Side::Downstream => (icon::ARROW_RIGHT, orange),
        }
    }

    pub fn severity(&self, severity: Severity) -> (&'static str, Color32) {
        match severity {
            Severity::Error => (icon::WARNING_CIRCLE, self.error),
            Severity::Warning => (icon::WARNING, self.warning),
            Severity::Note => (icon::INFO, self.muted),
        }
    }
}

pub fn kind_icon(kind: Option<&Kind>) -> &'static str {
    static ICONS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| icon::ICONS.iter().copied().collect());
    kind.and_then(|kind| ICONS.get(kind.icon).copied()).unwrap_or(icon::QUESTION)
}

pub fn type_icon(kind: Type) -> &'static str {
    match kind {
        _ if kind.is_number() => icon::HASH,
        _ if kind.has_date() => icon::CALENDAR_BLANK,
        Type::Time(_) => icon::CLOCK,
        Type::Boolean => icon::TOGGLE_LEFT,
        Type::Binary { .. } => icon::BINARY,
        Type::Empty => icon::EMPTY,
        Type::Nested(_) => icon::BRACKETS_CURLY,
        _ => icon::TEXT_AA,
    }
}

pub fn bold(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("bold".into()))
}

pub fn install(context: &egui::Context) {
    context.set_fonts(fonts());
    context.add_plugin(SystemFonts::default());
    context.options_mut(|options| {
        options.fallback_theme = Theme::Light;
        // A press on the canvas may select another node, and the field that was left must count first.
        options.input_options.surrender_focus_on = egui::SurrenderFocusOn::Presses;
    });
    for (theme, colors) in [(Theme::Light, &LIGHT), (Theme::Dark, &DARK)] {
        context.style_mut_of(theme, |style| restyle(style, colors));
    }
}

fn fonts() -> FontDefinitions {
    let mut fonts = FontDefinitions::default();
    let icons = egui_phosphor::Variant::Regular.font_bytes();
    for (name, bytes) in [("regular", notosans::REGULAR_TTF), ("bold", notosans::BOLD_TTF), ("icons", icons)] {
        fonts.font_data.insert(name.to_owned(), Arc::new(FontData::from_static(bytes)));
    }
    let fallbacks =
        [FontFamily::Proportional, FontFamily::Monospace].map(|family| fonts.families[&family].clone()).concat();
    for (family, first) in [(FontFamily::Proportional, "regular"), (bold(0.0).family, "bold")] {
        fonts.families.insert(family, [vec![first.to_owned(), "icons".to_owned()], fallbacks.clone()].concat());
    }
    fonts
}

fn restyle(style: &mut egui::Style, colors: &Colors) {
    style.text_styles.extend([
        (TextStyle::Body, FontId::proportional(13.0)),
        (TextStyle::Button, FontId::proportional(13.0)),
        (TextStyle::Small, FontId::proportional(11.5)),
        (TextStyle::Monospace, FontId::monospace(12.5)),
        (TextStyle::Heading, bold(17.0)),
    ]);
    style.interaction.selectable_labels = false;
    style.spacing.item_spacing = vec2(6.0, 6.0);
    style.spacing.button_padding = vec2(8.0, 4.0);
    style.spacing.interact_size = vec2(ROW_HEIGHT, ROW_HEIGHT - 4.0);
    style.spacing.icon_width = 16.0;
    style.spacing.icon_width_inner = 10.0;
    // Scroll bars show that there is more, before the pointer comes near.
    style.spacing.scroll =
        egui::style::ScrollStyle { dormant_handle_opacity: 0.4, floating_width: 5.0, ..Default::default() };
    style.spacing.tooltip_width = 380.0;
    let visuals = &mut style.visuals;
    let (border, accent) = (Stroke::new(1.0, colors.border), Stroke::new(1.0, colors.accent));
    // A cursor that blinks would keep an idle window drawing.
    visuals.text_cursor.blink = false;
    visuals.panel_fill = colors.panel;
    visuals.window_fill = colors.card;
    visuals.window_stroke = border;
    visuals.window_corner_radius = CornerRadius::same(RADIUS + 2);
    visuals.popup_shadow = Shadow { offset: [0, 4], blur: 14, spread: 0, color: Color32::from_black_alpha(45) };
    visuals.window_shadow = visuals.popup_shadow;
    visuals.extreme_bg_color = colors.field;
    visuals.faint_bg_color = colors.stripe;
    visuals.weak_text_color = Some(colors.muted);
    visuals.hyperlink_color = colors.accent;
    visuals.error_fg_color = colors.error;
    visuals.warn_fg_color = colors.warning;
    visuals.selection.bg_fill = colors.chosen;
    visuals.selection.stroke = accent;
    let widgets = &mut visuals.widgets;
    for (widget, fill, stroke) in [
        (&mut widgets.noninteractive, colors.panel, border),
        (&mut widgets.inactive, colors.stripe, border),
        (&mut widgets.hovered, colors.hover, Stroke::new(1.0, colors.wire)),
        (&mut widgets.active, colors.hover, accent),
        (&mut widgets.open, colors.hover, accent),
    ] {
        (widget.bg_fill, widget.weak_bg_fill, widget.bg_stroke) = (fill, fill, stroke);
        widget.fg_stroke = Stroke::new(1.3, colors.text);
        widget.corner_radius = CornerRadius::same(RADIUS - 1);
        widget.expansion = 0.0;
    }
}
