//! One frame of the graph: draws its nodes and wires, and notes what was done to them.

use std::collections::HashMap;

use egui::{Align2, FontId, Frame, Pos2, Rect, Response, Shape, Stroke, StrokeKind, Ui, WidgetType, vec2};
use egui_graph::edge::{Edge, EdgeShape};
use egui_graph::node::{EdgeEvent, Node};
use egui_graph::{EdgesCtx, NodeId, NodesCtx, Show, SocketKind};

use super::card::{Card, HEADER};
use super::delete_menu;
use crate::designer::commands::Command;
use crate::designer::theme::Colors;
use crate::designer::widgets::named;
use crate::designer::workspace::Workspace;
use crate::engine::Wire;
use crate::nodes::{ERRORS, Input};
use crate::package::{Diagnostic, Port};
use crate::values::format::grouped;

const CURVE: EdgeShape = EdgeShape::Bezier { curvature: 0.9, max_handle: 70.0 };

#[derive(Clone)]
pub enum Socket {
    Output(Port),
    Input(String, Input),
}

pub struct Scene<'a> {
    workspace: &'a Workspace,
    problems: &'a [Diagnostic],
    wire_start: &'a mut Option<Socket>,
    commands: &'a mut Vec<Command>,
    rects: HashMap<String, Rect>,
    pub clicked_node: Option<String>,
    pub new_wire: Option<(Port, String, Input)>,
    pub clicked_wire: Option<(Wire, String)>,
}

impl<'a> Scene<'a> {
    pub fn new(
        workspace: &'a Workspace,
        problems: &'a [Diagnostic],
        wire_start: &'a mut Option<Socket>,
        commands: &'a mut Vec<Command>,
    ) -> Self {
        Self {
            workspace,
            problems,
            wire_start,
            commands,
            rects: HashMap::new(),
            clicked_node: None,
            new_wire: None,
            clicked_wire: None,
        }
    }

    pub fn show(&mut self, ui: &mut Ui, show: Show) {
        let plan = self.workspace.plan.clone();
        let cards: indexmap::IndexMap<&str, Card> =
            plan.nodes.values().map(|planned| (planned.name(), Card::new(&plan, planned))).collect();
        let mut end = None;
        let show =
            show.nodes(ui, |nodes, ui| cards.values().for_each(|card| end = self.node(ui, nodes, card).or(end.take())));
        show.edges(ui, |edges, ui| {
            for card in cards.values() {
                card.planned.wires.iter().enumerate().for_each(|(at, wire)| {
                    // One output can be named twice in a list of inputs, and is drawn once.
                    if !card.planned.wires[..at].contains(wire) {
                        self.wire(ui, edges, wire, &cards[wire.from.node.as_str()], card);
                    }
                });
                card.planned.after.iter().for_each(|earlier| self.order(ui, earlier, card.planned.name()));
            }
            if let Some(wire) = edges.in_progress(ui) {
                wire.show_styled(ui, Some(Stroke::new(2.0, Colors::of(ui).accent)), CURVE);
            }
        });
        if let Some(start) = self.wire_start.take_if(|_| !ui.input(|input| input.pointer.primary_down())) {
            let end = end.or_else(|| self.socket_of_card_under_pointer(ui, &cards, &start));
            if let (Socket::Output(from), Some(Socket::Input(to, input)))
            | (Socket::Input(to, input), Some(Socket::Output(from))) = (start, end)
            {
                self.new_wire = Some((from, to, input));
            }
        }
    }

    /// A wire that is let go on a node takes its first free input, or its first output.
    fn socket_of_card_under_pointer(
        &self,
        ui: &Ui,
        cards: &indexmap::IndexMap<&str, Card>,
        start: &Socket,
    ) -> Option<Socket> {
        let pointer = ui.ctx().layer_transform_from_global(ui.layer_id())? * ui.ctx().pointer_latest_pos()?;
        let card = cards.values().rev().find(|card| self.rects[card.planned.name()].contains(pointer))?;
        let (planned, name) = (card.planned, card.planned.name());
        match start {
            Socket::Output(from) if from.node != name => {
                let free =
                    planned.inputs.iter().find(|input| planned.wires.iter().all(|wire| wire.input != input.name));
                Some(Socket::Input(name.to_owned(), *free.or(planned.inputs.first())?))
            }
            Socket::Input(to, _) if to != name => Some(Socket::Output(Port::new(name, &card.outputs.first()?.name))),
            _ => None,
        }
    }

    /// Returns the socket of this node on which a wire was let go.
    fn node(&mut self, ui: &mut Ui, nodes: &mut NodesCtx, card: &Card) -> Option<Socket> {
        let (name, colors) = (card.planned.name(), Colors::of(ui));
        let worst = self.problems.iter().find(|problem| problem.node.as_deref() == Some(name));
        let node = Node::from_id(NodeId::new(name)).inputs(card.planned.inputs.len()).outputs(card.outputs.len());
        let node = node.collapsed(true).socket_radius(6.0).socket_color(colors.wire).animation_time(0.0);
        let response = node.show_or_cull(nodes, ui, |node| {
            let selected = node.interaction().selected || node.interaction().in_selection_rect;
            node.framed_with(Frame::NONE, |ui, sockets| {
                let rect = ui.allocate_space(card.size()).1;
                (0..card.planned.inputs.len()).for_each(|at| sockets.input_at(at, rect.top() + card.input_offset(at)));
                (0..card.outputs.len()).for_each(|at| sockets.output_at(at, rect.top() + card.output_offset(at)));
                card.paint(ui, rect, selected, worst.map(|problem| problem.severity), self.workspace.current_report());
            })
        });
        self.rects.insert(name.to_owned(), response.rect);
        announce(&response, &format!("Node {name}"));
        let socket = |kind, at: usize| match kind {
            SocketKind::Input => Socket::Input(name.to_owned(), card.planned.inputs[at]),
            SocketKind::Output => Socket::Output(Port::new(name, &card.outputs[at].name)),
        };
        for (at, response) in response.sockets().inputs() {
            announce(response, &format!("Input {name}.{}", card.planned.inputs[at].name));
        }
        for (at, response) in response.sockets().outputs() {
            announce(response, &format!("Output {}", Port::new(name, &card.outputs[at].name)));
        }
        // egui_graph selects on a press that lasts a frame, and a tap on a touchpad may not.
        let plain_click = response.clicked() && !ui.input(|input| input.modifiers.ctrl);
        if plain_click || (response.secondary_clicked() && !response.selected()) {
            self.clicked_node = Some(name.to_owned());
        }
        delete_menu(&response, self.workspace, self.commands);
        match response.edge_event()? {
            EdgeEvent::Started { kind, index } => *self.wire_start = Some(socket(kind, index)),
            EdgeEvent::Ended { kind, index } => return Some(socket(kind, index)),
            EdgeEvent::Cancelled => {}
        }
        None
    }

    fn wire(&mut self, ui: &mut Ui, edges: &mut EdgesCtx, wire: &Wire, from: &Card, to: &Card) {
        let (colors, this) = (Colors::of(ui), (wire.clone(), to.planned.name().to_owned()));
        let output = from.outputs.iter().position(|output| output.name == wire.from.output).unwrap_or(0);
        let input = to.planned.inputs.iter().position(|input| input.name == wire.input).unwrap_or(0);
        let mut selected = self.workspace.selection.wire.as_ref() == Some(&this);
        let rows = self.workspace.current_report().and_then(|report| report.rows(&wire.from.to_string()));
        let shape = self.shape(&wire.from.node, to.planned.name());
        let edge =
            Edge::new((NodeId::new(&wire.from.node), output), (NodeId::new(to.planned.name()), input), &mut selected)
                .shape(shape);
        let edge = edge.stroke(Stroke::new(1.6, if wire.from.output == ERRORS { colors.error } else { colors.wire }));
        let edge =
            edge.hovered_stroke(Stroke::new(2.2, colors.accent)).selected_stroke(Stroke::new(2.6, colors.accent));
        let response = edge.show_with(edges, ui, |ui, drawn| {
            ui.painter().add(Shape::line(drawn.points.to_vec(), drawn.stroke));
            if let Some((rows, middle)) = rows.zip(drawn.points.get(drawn.points.len() / 2)) {
                count_label(ui, *middle, &grouped(rows), &format!("{} on {}", grouped(rows), wire.from));
            }
        });
        if response.clicked() || response.secondary_clicked() {
            self.clicked_wire = Some(this);
        }
        delete_menu(&response, self.workspace, self.commands);
    }

    /// A curve that runs backwards would pass under its own nodes, so such a wire takes corners.
    fn shape(&self, from: &str, to: &str) -> EdgeShape {
        if self.rects[to].left() < self.rects[from].right() { EdgeShape::step() } else { CURVE }
    }

    /// `after` carries no rows, so it is dashed.
    fn order(&self, ui: &Ui, earlier: &str, later: &str) {
        let from = self.rects[earlier].right_top() + vec2(0.0, HEADER - 10.0);
        let to = self.rects[later].left_top() + vec2(0.0, 10.0);
        let points: Vec<Pos2> =
            self.shape(earlier, later).path((from, vec2(1.0, 0.0)), &[], (to, vec2(-1.0, 0.0))).flatten(5.0).collect();
        ui.painter().extend(Shape::dashed_line(&points, Stroke::new(1.4, Colors::of(ui).wire), 6.0, 5.0));
    }
}

fn count_label(ui: &mut Ui, centre: Pos2, text: &str, name: &str) {
    let colors = Colors::of(ui);
    let galley = ui.painter().layout_no_wrap(text.to_owned(), FontId::proportional(11.0), colors.text);
    let rect = Align2::CENTER_CENTER.anchor_size(centre, galley.size());
    ui.painter().rect(
        rect.expand2(vec2(5.0, 1.0)),
        8,
        colors.card,
        Stroke::new(1.0, colors.border),
        StrokeKind::Inside,
    );
    ui.painter().galley(rect.min, galley, colors.text);
    announce(&ui.interact(rect, ui.next_auto_id(), egui::Sense::hover()), name);
    ui.skip_ahead_auto_ids(1);
}

/// Names something on the canvas for screen readers, at its place on the screen: egui would ignore pan and zoom.
fn announce(response: &Response, name: &str) {
    let response = named(response.clone(), WidgetType::Other, name);
    let rect = response.ctx.layer_transform_to_global(response.layer_id).unwrap_or_default() * response.rect;
    let bounds =
        egui::accesskit::Rect::new(rect.left().into(), rect.top().into(), rect.right().into(), rect.bottom().into());
    response.ctx.accesskit_node_builder(response.id, |node| node.set_bounds(bounds));
}
